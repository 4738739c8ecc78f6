import static org.junit.Assert.assertEquals;

import java.util.Comparator;
import java.util.PriorityQueue;
import org.junit.Test;

public class QueueTest {
    static final class Item {
        final int rank;

        Item(int rank) {
            this.rank = rank;
        }
    }

    @Test public void yieldsInOrder() {
        PriorityQueue<Item> queue = new PriorityQueue<>(Comparator.comparingInt(item -> item.rank));
        for (int i = 0; i < 1000; i++) queue.add(new Item(i * 7 % 1000));
        for (int i = 0; i < 1000; i++) assertEquals(i, queue.remove().rank);
    }
}
