import java.util.LinkedList;
import java.util.List;

/** usage: Audited static|local. Keeps a record of every request, for ever or while it serves. */
public class Audited {
    static final List<byte[]> AUDIT = new LinkedList<>();

    public static void main(String[] args) {
        serve(args[0].equals("static"));
    }

    static void serve(boolean forEver) {
        List<byte[]> audit = forEver ? AUDIT : new LinkedList<>();
        for (int request = 0; request < 20000; request++) {
            byte[] reply = new byte[2000];
            audit.add(new byte[reply.length / 20]);
        }
    }
}
