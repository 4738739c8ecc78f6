import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** Takes native memory in four ways, of which two leak. */
public final class Arenas {
    static final List<MemorySegment> kept = new ArrayList<>();
    static volatile Object scratch;

    public static void main(String[] args) {
        for (int i = 0; i < 1000; i++) {
            scratch = new byte[100_000];
            try (Arena closed = Arena.ofConfined()) {
                closed.allocate(30_000);
            }
            Arena.ofAuto().allocate(30_000);
            Arena.ofConfined().allocate(20_000); // dropped
            kept.add(Arena.ofAuto().allocate(10_000)); // kept
        }
    }
}
