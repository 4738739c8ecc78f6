import java.io.File;
import org.graalvm.visualvm.lib.jfluid.heap.Heap;
import org.graalvm.visualvm.lib.jfluid.heap.HeapFactory;
import org.graalvm.visualvm.lib.jfluid.heap.Instance;
import org.graalvm.visualvm.lib.jfluid.heap.JavaClass;

/** Prints what VisualVM's library finds in a heap dump of Lives, as tab-separated lines. */
public final class HprofCounts {
    public static void main(String[] args) throws Exception {
        Heap heap = HeapFactory.createHeap(new File(args[0]));
        for (JavaClass type : heap.getAllClasses()) {
            if (type.getInstancesCount() == 0) continue;
            System.out.printf("%s\t%d\t%d%n",
                    type.getName(), type.getInstancesCount(), type.getAllInstancesSize());
        }
        Instance owner = (Instance) heap.getJavaClassByName("Lives").getValueOfStaticField("owner");
        int links = 0;
        for (Object link = owner.getValueOfField("chain"); link != null; links++) {
            link = ((Instance) link).getValueOfField("next");
        }
        System.out.printf("owner\t%d\t%d%n", links, owner.getRetainedSize());
    }
}
