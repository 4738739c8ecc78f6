import static org.junit.Assert.assertEquals;

import java.util.stream.IntStream;
import org.junit.Test;

public class StreamTest {
    static final class Item {}

    @Test public void keepsDistinctObjects() {
        assertEquals(500, IntStream.range(0, 500).parallel().mapToObj(i -> new Item()).distinct().count());
    }
}
