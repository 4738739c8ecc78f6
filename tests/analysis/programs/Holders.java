import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.lang.ref.SoftReference;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.WeakHashMap;

/**
 * After a start-up, serves requests on a thread named `worker`. With the argument `leak` each kind
 * of holder leaks, and the line that feeds it is marked. The innocent ones are busy either way.
 */
public final class Holders {
    static final int REQUESTS = 4000;

    public static final class Plugin {
        static final byte[] TABLE = new byte[2000];
    }

    static final class PluginLoader extends ClassLoader {
        Object load(byte[] code) throws Exception {
            return defineClass(null, code, 0, code.length).getConstructor().newInstance(); // feeds plugins
        }
    }

    static final class Link {
        Link next;
        Link previous;
        final long[] payload = new long[20]; // feeds links
    }

    static final class Session {
        final List<int[]> history = new ArrayList<>();
    }

    static final class Doomed {
        final byte[] payload = new byte[200];

        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() {
            scratch = payload;
        }
    }

    static final String PAD = new String(new char[100]).replace('\0', '-');
    static volatile Object scratch;

    static final Map<Integer, String> audit = new HashMap<>();
    static final StringBuilder log = new StringBuilder();
    static final List<Object> listeners = new ArrayList<>();
    static final List<Object> plugins = new ArrayList<>();
    static final List<ByteBuffer> buffers = new ArrayList<>();
    static final List<short[]> first = new ArrayList<>();
    static final List<short[]> second = new ArrayList<>();
    static final Queue<char[]> backlog = new ArrayDeque<>();
    static final Map<Integer, Session> sessions = new HashMap<>();
    static final ThreadLocal<List<float[]>> trail = ThreadLocal.withInitial(ArrayList::new);
    static final Link head = new Link();
    static Link tail = head;

    static final List<String> draining = new ArrayList<>();
    static final List<Object> soft = new ArrayList<>();
    static final Map<Object, byte[]> weak = new WeakHashMap<>();
    static final Map<Integer, String> recent = new LinkedHashMap<Integer, String>() {
        @Override
        protected boolean removeEldestEntry(Map.Entry<Integer, String> eldest) {
            return size() > 2 * REQUESTS;
        }
    };

    static byte[] pluginCode() throws Exception {
        ByteArrayOutputStream code = new ByteArrayOutputStream();
        try (InputStream in = Holders.class.getResourceAsStream("Holders$Plugin.class")) {
            for (int next; (next = in.read()) >= 0; ) code.write(next);
        }
        return code.toByteArray();
    }

    static void serve(boolean leaks, byte[] code) throws Exception {
        List<double[]> seen = new LinkedList<>();
        for (int request = 0; request < REQUESTS; request++) {
            scratch = new byte[8000];
            recent.put(request, PAD + request);
            draining.remove(draining.size() - 1);
            soft.add(new SoftReference<>(new byte[200]));
            weak.put(new Object(), new byte[200]);
            scratch = new Doomed();
            backlog.add(new char[400]); // feeds backlog
            if (!leaks || request % 10 != 0) backlog.remove();
            if (request % 40 == 0) {
                ByteBuffer buffer = ByteBuffer.allocateDirect(100_000); // feeds buffers
                Object plugin = new PluginLoader().load(code);
                if (leaks) buffers.add(buffer);
                if (leaks) plugins.add(plugin);
            }
            if (!leaks) continue;
            audit.put(request, PAD + request); // feeds audit
            log.append(PAD); // feeds log
            for (int i = 0; i < 10; i++) listeners.add(PAD); // feeds listeners
            first.add(new short[50]); // feeds first and second
            second.add(first.get(request));
            sessions.get(request % 10).history.add(new int[30]); // feeds history
            trail.get().add(new float[30]); // feeds trail
            seen.add(new double[20]); // feeds seen
            tail.next = new Link();
            tail.next.previous = tail;
            tail = tail.next;
        }
        scratch = seen.size();
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 100_000; i++) scratch = new long[100];
        for (int i = 0; i < 2 * REQUESTS; i++) recent.put(-1 - i, PAD + i);
        for (int i = 0; i < REQUESTS; i++) draining.add(PAD + i);
        for (int i = 0; i < 10; i++) sessions.put(i, new Session());
        byte[] code = pluginCode();
        Thread worker = new Thread(() -> {
            try {
                serve(args.length > 0, code);
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, "worker");
        worker.start();
        worker.join();
    }
}
