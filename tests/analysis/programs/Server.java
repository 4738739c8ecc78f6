import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.WeakHashMap;

/** Holds memory in many innocent ways, and with the argument `leak` in two guilty ones too. */
public final class Server {
    static final int REQUESTS = 30_000;

    static final class Listener {
        final byte[] state = new byte[64];
    }

    static final class Receipt {
        final Receipt previous;

        Receipt(Receipt previous) {
            this.previous = previous;
        }
    }

    static final Map<Integer, long[]> startUpTable = new HashMap<>();
    static final Map<Integer, long[]> memo = new HashMap<>();
    static final Map<Object, long[]> weakCache = new WeakHashMap<>();
    static final Map<Integer, long[]> boundedCache = new LinkedHashMap<Integer, long[]>() {
        @Override
        protected boolean removeEldestEntry(Map.Entry<Integer, long[]> eldest) {
            return size() > REQUESTS / 2;
        }
    };
    static final Map<Integer, Listener> listeners = new HashMap<>();

    public static void main(String[] args) {
        boolean leaks = args.length > 0;
        for (int i = 0; i < 20_000; i++) startUpTable.put(i, new long[16]);

        Random random = new Random(1);
        List<long[]> batch = new ArrayList<>();
        Receipt receipts = null;
        for (int request = 0; request < REQUESTS; request++) {
            boundedCache.put(request, new long[16]);
            memo.computeIfAbsent(random.nextInt(REQUESTS / 5), key -> new long[16]);
            weakCache.put(new Object(), new long[4]);
            if (batch.size() == REQUESTS / 3) batch = new ArrayList<>();
            batch.add(new long[16]);
            if (leaks) {
                listeners.put(request, new Listener());
                receipts = new Receipt(receipts);
            }
        }
        System.gc();
        // The receipts die here, so a heap dump at exit would not show them.
        System.out.println(receipts == null || batch.isEmpty());
    }
}
