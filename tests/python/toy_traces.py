"""Traces whose answers are known by construction."""

import qtrtrace

# More rows than a table keeps in memory.
CHURN_OBJECTS = 300_000
HOSTILE_NAME = "<script>alert(1)</script>$a$\x1b[2J"


def write_tree(path):
    """A root holds objects 2 and 3, which share array 4. Then 3 is dropped, and 5 is garbage."""
    with qtrtrace.Writer(path, detail="uses", program="Tree") as writer:
        node = writer.define_type("Node", 24, fields=["Node.left", "Node.right"])
        method = writer.define_method("Tree", "grow")
        nodes = writer.define_site(node, method, 10)
        array = writer.define_array_type("int[]", 4, references=False)
        arrays = writer.define_site(array, method, 20)
        garbage = writer.define_site(writer.define_type(HOSTILE_NAME, 16), method, 30)

        root = writer.new(nodes)  # 0
        writer.root(root)  # 1
        left, right, shared = writer.new(nodes), writer.new(nodes), writer.new(arrays, 100)  # 2-4
        writer.store(root, 0, left)  # 5
        writer.store(root, 1, right)  # 6
        writer.store(left, 0, shared)  # 7
        writer.store(right, 0, shared)  # 8
        writer.store(root, 1, None)  # 9
        writer.release(writer.new(garbage))  # 10, 11
    return path


def write_churn(path, objects=CHURN_OBJECTS):
    """Object i is born at event 2i - 2 and dies at the next. Threads take turns of 1,000."""
    with qtrtrace.Writer(path, chunk_events=50_000) as writer:
        threads = [writer.define_thread(name) for name in ("even", "odd")]
        sites = [writer.define_site(writer.define_type(f"T{i}", 16)) for i in range(10)]
        for i in range(objects):
            if i % 1000 == 0:
                writer.set_thread(threads[i // 1000 % 2])
            # Types keep appearing, so later batches have longer dictionaries.
            writer.release(writer.new(sites[i * 10 // objects]))
    return path
