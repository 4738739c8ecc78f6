import java.util.LinkedList;
import java.util.List;

/** Keeps a record of every request for ever. */
public class Audited {
    static final List<byte[]> AUDIT = new LinkedList<>();

    public static void main(String[] args) {
        for (int request = 0; request < 20000; request++) {
            byte[] reply = new byte[2000];
            AUDIT.add(new byte[reply.length / 20]);
        }
    }
}
