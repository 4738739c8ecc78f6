import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Fills a small heap with `rows`, asks for one `huge` array, or runs out of `direct` memory. */
public final class Exhausted {
    static final List<Object> rows = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        Thread exporter = new Thread(() -> {
            try {
                while (args[0].equals("rows")) rows.add(new byte[20_000]); // rows
                while (args[0].equals("direct")) rows.add(ByteBuffer.allocateDirect(1 << 20)); // direct
                rows.add(new long[100_000_000]); // huge
            } catch (OutOfMemoryError e) {
                rows.clear();
            }
        }, "exporter");
        exporter.start();
        exporter.join();
    }
}
