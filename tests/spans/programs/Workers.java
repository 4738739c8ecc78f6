import java.lang.reflect.Method;
import java.util.concurrent.CountDownLatch;
import qtrtrace.Qtr;

/** usage: Workers platform|virtual THREADS REQUESTS. Request r makes r + 1 items, and keeps one. */
public class Workers {
    static final class Item {
        Item next;
    }

    static Item[] kept;

    public static void main(String[] args) throws Exception {
        int requests = Integer.parseInt(args[2]);
        Thread[] threads = new Thread[Integer.parseInt(args[1])];
        CountDownLatch go = new CountDownLatch(1);
        kept = new Item[threads.length];
        request(0, 0, false); // Loads and links all that a request uses.
        for (int i = 0; i < threads.length; i++) {
            int worker = i;
            threads[i] = start(args[0], () -> work(go, worker, requests));
        }
        Qtr.mark("ready");
        try (Qtr.Span all = Qtr.spanAllThreads("all")) {
            go.countDown();
            for (Thread thread : threads) thread.join();
        }

        Qtr.Span handedOver = Qtr.span("handed over");
        Thread closer = new Thread(handedOver::close);
        closer.start();
        closer.join();
        handedOver.close();
        System.out.println(Qtr.isAttached() + " " + Qtr.start());
    }

    static void work(CountDownLatch go, int worker, int requests) {
        try {
            go.await();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
        for (int r = 0; r < requests; r++) {
            try (Qtr.Span span = Qtr.span("request")) {
                request(worker, r, true);
            }
            new Item(); // In no request.
        }
    }

    static void request(int worker, int wasted, boolean yields) {
        for (int i = 0; i < wasted; i++) {
            new Item();
            // A virtual thread may come back on another carrier.
            if (yields) Thread.yield();
        }
        Item item = new Item();
        item.next = kept[worker];
        kept[worker] = item;
    }

    static Thread start(String kind, Runnable work) throws Exception {
        if (kind.equals("virtual")) {
            Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
            return (Thread) start.invoke(null, work);
        }
        Thread thread = new Thread(work);
        thread.start();
        return thread;
    }
}
