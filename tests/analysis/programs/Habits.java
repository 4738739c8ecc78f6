import java.io.File;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.lang.reflect.Proxy;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.Timer;
import java.util.TimerTask;
import java.util.TreeMap;
import java.util.WeakHashMap;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.logging.Handler;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import java.util.logging.StreamHandler;
import java.util.stream.Collectors;

/**
 * Short programs, each with a common leak. The first argument names one, and with a second it leaks.
 * A line that feeds the leak is marked with the program's name.
 */
public final class Habits {
    static boolean leak;
    static volatile Object scratch;
    static final Random random = new Random(1);

    public static void main(String[] arguments) throws Exception {
        leak = arguments.length > 1;
        Class.forName("Habits$" + arguments[0]).getDeclaredMethod("run").invoke(null);
    }

    static void work() {
        scratch = new byte[500 + random.nextInt(1000)];
    }

    static final class Keys {
        static final class Key {
            final int customer;

            Key(int customer) {
                this.customer = customer;
            }
        }

        static final Map<Object, String> prices = new HashMap<>();

        static void run() {
            for (int i = 0; i < 10_000; i++) {
                work();
                Object key = leak ? new Key(i % 50) : i % 50; // Keys
                prices.computeIfAbsent(key, k -> "price of " + random.nextInt()); // Keys
            }
            System.out.printf("%d prices%n", prices.size());
        }
    }

    static final class Listeners {
        final List<Consumer<String>> subscribers = new CopyOnWriteArrayList<>();

        static final class View {
            final int[] pixels = new int[200]; // Listeners

            void show(String text) {
                pixels[0] = text.length();
            }
        }

        static void run() {
            Listeners bus = new Listeners();
            for (int i = 0; i < 600; i++) {
                Consumer<String> listener = new View()::show;
                bus.subscribers.add(listener);
                bus.subscribers.get(0).accept("event " + i);
                if (!leak) bus.subscribers.remove(listener);
            }
        }
    }

    static final class Timeouts {
        static void run() {
            ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1);
            timer.setRemoveOnCancelPolicy(!leak);
            for (int i = 0; i < 5000; i++) {
                byte[] request = new byte[300];
                timer.schedule(() -> scratch = request, 1, TimeUnit.HOURS).cancel(false); // Timeouts
            }
            timer.shutdownNow();
        }
    }

    static final class Versions {
        static Versions current = new Versions(null);
        final Versions previous;
        final Map<String, Integer> settings = new HashMap<>(); // Versions

        Versions(Versions previous) {
            this.previous = previous;
        }

        static void run() {
            for (int i = 0; i < 3000; i++) {
                work();
                current = new Versions(leak ? current : null);
                current.settings.put("revision", i); // Versions
            }
        }
    }

    static class Outer {
        static Outer latest = new Outer();
        final long[] state = new long[30]; // Outer

        Outer next() {
            return new Outer() {
                @Override
                public String toString() {
                    return "after " + Outer.this.state[0];
                }
            };
        }

        static void run() {
            for (int i = 0; i < 3000; i++) {
                work();
                latest = leak ? latest.next() : new Outer();
            }
        }
    }

    static final class Lazy {
        static Lazy first;
        final long[] value = new long[12]; // Lazy
        Supplier<Lazy> rest = Lazy::new;
        Lazy tail;

        Lazy tail() {
            if (tail == null) tail = rest.get();
            rest = null;
            return tail;
        }

        static void run() {
            Lazy at = new Lazy();
            if (leak) first = at;
            for (int i = 0; i < 10_000; i++) at = at.tail();
        }
    }

    static final class Lists {
        static final Map<String, List<Long>> latencies = new ConcurrentHashMap<>();

        static void run() {
            for (int i = 0; i < 20_000; i++) {
                String route = "/route/" + random.nextInt(200);
                List<Long> samples = latencies.computeIfAbsent(route, k -> new ArrayList<>());
                samples.add(1000L + i); // Lists
                if (!leak && samples.size() > 20) samples.remove(0);
            }
        }
    }

    static final class Sorted {
        static final TreeMap<Long, double[]> series = new TreeMap<>();

        static void run() {
            for (long i = 0; i < 8000; i++) {
                work();
                series.put(i, new double[10]); // Sorted
                if (!leak) series.headMap(i - 1500).clear();
            }
        }
    }

    static final class Skips {
        static final ConcurrentSkipListMap<Long, String> orders = new ConcurrentSkipListMap<>();

        static void run() {
            for (int i = 0; i < 8000; i++) {
                work();
                orders.put(random.nextLong(), "order " + i); // Skips
                if (!leak && i > 1500) orders.pollFirstEntry();
            }
        }
    }

    static final class Retries {
        final Queue<long[]> due = new PriorityQueue<>(Comparator.comparingLong(job -> job[0]));

        static void run() {
            Retries retries = new Retries();
            for (int i = 0; i < 10_000; i++) {
                long[] job = new long[20]; // Retries
                job[0] = i + random.nextInt(100);
                retries.due.add(job);
                if (i > 500 && !(leak && i % 4 == 0)) retries.due.poll();
            }
        }
    }

    static final class Undo {
        static void run() {
            Deque<char[]> edits = new ArrayDeque<>();
            for (int i = 0; i < 6000; i++) {
                edits.push(new char[100]); // Undo
                if (!leak && edits.size() > 2000) edits.removeLast();
            }
            System.out.println("Edits: " + edits.size());
        }
    }

    static final class Threads {
        static void run() throws Exception {
            CountDownLatch closed = new CountDownLatch(leak ? 1 : 0);
            for (int i = 0; i < 100; i++) {
                Thread reader = new Thread(() -> read(closed), "reader-" + i);
                reader.setDaemon(true);
                reader.start();
                while (reader.getState() == Thread.State.RUNNABLE) Thread.sleep(1);
                for (int k = 0; k < 20; k++) work();
            }
        }

        static void read(CountDownLatch closed) {
            byte[] buffer = new byte[8192]; // Threads
            try {
                closed.await();
            } catch (InterruptedException e) {
                return;
            }
            scratch = buffer;
        }
    }

    static final class Pools {
        static void run() throws Exception {
            for (int i = 0; i < 150; i++) {
                ExecutorService pool = Executors.newFixedThreadPool(1); // Pools
                pool.submit(Habits::work).get(); // Pools
                if (!leak) pool.shutdown();
                for (int k = 0; k < 20; k++) work();
            }
            System.exit(0);
        }
    }

    static final class Hooks {
        static void run() {
            for (int i = 0; i < 200; i++) {
                byte[] connection = new byte[4000]; // Hooks
                Thread hook = new Thread(() -> scratch = connection);
                Runtime.getRuntime().addShutdownHook(hook);
                for (int k = 0; k < 10; k++) work();
                if (!leak) Runtime.getRuntime().removeShutdownHook(hook);
            }
        }
    }

    static final class Uploads {
        static void run() {
            for (int i = 0; i < 4000; i++) {
                work();
                File file = new File("no-such-folder", "upload-" + i + ".tmp"); // Uploads
                if (leak) file.deleteOnExit(); // Uploads
            }
        }
    }

    static final class Handlers {
        static final Logger LOG = Logger.getLogger("jobs");

        static void run() {
            for (int i = 0; i < 300; i++) {
                Handler handler = new StreamHandler(OutputStream.nullOutputStream(), new SimpleFormatter()); // Handlers
                LOG.addHandler(handler);
                LOG.fine("job " + i);
                if (!leak) LOG.removeHandler(handler);
            }
        }
    }

    static final class Serial {
        static void run() throws Exception {
            try (ObjectOutputStream out = new ObjectOutputStream(OutputStream.nullOutputStream())) {
                for (int i = 0; i < 4000; i++) {
                    out.writeObject(new int[50]); // Serial
                    if (!leak && i % 500 == 0) out.reset();
                }
            }
        }
    }

    static final class Futures {
        static final CompletableFuture<Void> shutdown = new CompletableFuture<>();

        static void run() {
            for (int i = 0; i < 4000; i++) {
                work();
                CompletableFuture<byte[]> reply = new CompletableFuture<>();
                if (leak) shutdown.thenRun(() -> reply.cancel(true));
                reply.complete(new byte[300]); // Futures
            }
        }
    }

    static final class Locals {
        final ThreadLocal<Object[]> context = new ThreadLocal<>();

        static void run() {
            for (int i = 0; i < 3000; i++) {
                work();
                Locals request = new Locals();
                Object[] values = new Object[100]; // Locals
                values[0] = request;
                request.context.set(values);
                if (!leak) request.context.remove();
            }
        }
    }

    static final class Loaders {
        public interface Script {}

        static final Map<Class<?>, String> names = leak ? new HashMap<>() : new WeakHashMap<>();

        static void run() {
            for (int i = 0; i < 150; i++) {
                ClassLoader loader = new ClassLoader(Habits.class.getClassLoader()) {}; // Loaders
                Object script = Proxy.newProxyInstance(loader, new Class<?>[] {Script.class}, (p, m, a) -> null); // Loaders
                names.put(script.getClass(), "script " + i);
            }
        }
    }

    static final class Beside {
        static final Map<Integer, byte[]> cache =
                new LinkedHashMap<>(16, 0.75f, true) {
                    @Override
                    protected boolean removeEldestEntry(Map.Entry<Integer, byte[]> eldest) {
                        return size() > 3000;
                    }
                };
        static final Set<String> seen = new HashSet<>();

        static void run() {
            for (int i = 0; i < 20_000; i++) {
                cache.computeIfAbsent(random.nextInt(9000), k -> new byte[2000 + random.nextInt(4000)]);
                if (leak && i % 5 == 0) seen.add("request-" + i); // Beside
            }
        }
    }

    static final class Batches {
        static final List<String> failed = new ArrayList<>();

        static void run() {
            for (int batch = 0; batch < 7; batch++) {
                List<byte[]> rows = new ArrayList<>();
                for (int i = 0; i < 2000 + 100 * batch; i++) rows.add(new byte[1000]);
                for (int i = 0; i < rows.size(); i += 3) failed.add("row " + i + " is wrong"); // Batches
                if (!leak) failed.clear();
            }
        }
    }

    static final class Pair {
        static final List<byte[]> images = new ArrayList<>();
        static final Map<Integer, Long> times = new HashMap<>();

        static void run() {
            for (int i = 0; i < 4000; i++) {
                images.add(new byte[5000]); // Pair
                times.put(i, System.nanoTime()); // Pair
                if (!leak && i % 10 == 0) {
                    images.clear();
                    times.clear();
                }
            }
        }
    }

    static final class Report {
        static final List<int[]> served = new ArrayList<>();

        static void run() {
            for (int i = 0; i < 8000; i++) {
                work();
                served.add(new int[20]); // Report
                if (!leak && i >= 500) served.remove(0);
            }
            for (int page = 0; page < 4; page++) {
                scratch = served.stream().map(row -> "row of " + row.length + "-".repeat(40)).collect(Collectors.joining("\n"));
            }
        }
    }

    static final class Fatal {
        static void run() {
            List<long[]> results = new ArrayList<>();
            try {
                for (int i = 0; i < 20_000; i++) {
                    results.add(new long[1000]); // Fatal
                    if (!leak) results.clear();
                }
            } catch (OutOfMemoryError e) {
                results = null;
                e.printStackTrace();
            }
        }
    }

    static final class Virtual {
        static void run() throws Exception {
            ExecutorService tasks = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
            for (int i = 0; i < 1000; i++) {
                BlockingQueue<String> reply = new ArrayBlockingQueue<>(1);
                CountDownLatch started = new CountDownLatch(1);
                tasks.submit(() -> {
                    byte[] request = new byte[2000]; // Virtual
                    started.countDown();
                    return reply.take() + request.length;
                });
                started.await();
                if (!leak) reply.add("done");
                work();
            }
        }
    }

    static final class Interned {
        static final Map<String, String> words = new HashMap<>();

        static void run() {
            for (int i = 0; i < 40_000; i++) {
                String word = "word-" + (leak && i % 4 == 0 ? -i : random.nextInt(10_000)); // Interned
                words.putIfAbsent(word, word); // Interned
            }
        }
    }

    static final class Borrowed {
        final Deque<byte[]> idle = new ArrayDeque<>();
        final Set<byte[]> busy = new HashSet<>();

        byte[] borrow() {
            byte[] buffer = idle.isEmpty() ? new byte[8192] : idle.pop(); // Borrowed
            busy.add(buffer);
            return buffer;
        }

        static void run() {
            Borrowed pool = new Borrowed();
            for (int i = 0; i < 6000; i++) {
                work();
                List<byte[]> taken = new ArrayList<>();
                for (int k = (int) (-6 * Math.log(random.nextDouble())); k >= 0; k--) taken.add(pool.borrow());
                if (leak && random.nextInt(60) == 0) continue;
                taken.forEach(pool.busy::remove);
                pool.idle.addAll(taken);
            }
        }
    }

    static final class Warm {
        static final Map<Integer, long[]> plans = new HashMap<>();
        static final List<Exception> errors = new ArrayList<>();

        static void run() {
            for (int i = 0; i < 12_000; i++) {
                work();
                plans.computeIfAbsent(i % 8000, k -> new long[30]);
                Exception error = i % 20 == 0 ? new IllegalStateException("request " + i) : null; // Warm
                if (leak && error != null) errors.add(error);
            }
        }
    }

    static final class Sessions {
        static final class Session {
            final Map<String, Object> attributes = new HashMap<>();
        }

        final Map<String, Session> byId = new ConcurrentHashMap<>();
        final Map<Session, String> users = new ConcurrentHashMap<>();

        void serve(String id) {
            Session session = new Session();
            session.attributes.put("cart", new int[60]); // Sessions
            byId.put(id, session);
            users.put(session, id);
            work();
            users.remove(session);
            if (!leak || id.hashCode() % 3 != 0) byId.remove(id);
        }

        static void run() throws Exception {
            Sessions server = new Sessions();
            ExecutorService workers = Executors.newFixedThreadPool(3);
            for (int i = 0; i < 6000; i++) {
                String id = "session-" + i;
                workers.execute(() -> server.serve(id));
                if (i % 200 == 199) workers.submit(Habits::work).get();
            }
            workers.shutdown();
            workers.awaitTermination(1, TimeUnit.MINUTES);
        }
    }

    static final class Slots {
        Object[] elements = new Object[4000];
        int size;

        static void run() {
            Slots stack = new Slots();
            for (int i = 0; i < 4000; i++) {
                work();
                stack.elements[stack.size++] = new byte[200]; // Slots
                if (!leak) stack.elements[--stack.size] = null;
            }
        }
    }

    static final class Wrapped {
        static List<String> roles = new ArrayList<>();

        static void run() {
            for (int i = 0; i < 10_000; i++) {
                work();
                roles = leak ? roles.subList(0, 0) : new ArrayList<>(roles); // Wrapped
            }
        }
    }

    static final class Rare {
        static final List<byte[]> dumps = new ArrayList<>();

        static void run() {
            for (int i = 0; i < 10_000; i++) {
                work();
                if (i % 1000 == 500) dumps.add(new byte[1 << 20]); // Rare
                if (!leak && dumps.size() > 2) dumps.remove(0);
            }
        }
    }

    static final class Index {
        static final Map<String, int[]> postings = new HashMap<>();
        static final List<String> queries = new ArrayList<>();

        static void run() {
            for (int i = 0; i < 10_000; i++) postings.put("term" + i, new int[200]);
            for (int i = 0; i < 8000; i++) {
                String query = "term" + random.nextInt(10_000); // Index
                scratch = postings.get(query).clone();
                if (leak) queries.add(query);
            }
        }
    }

    static final class Parsed {
        static final Map<String, String> cities = new HashMap<>();
        static final List<String> asked = new ArrayList<>();

        static void run() {
            for (int i = 0; i < 6000; i++) {
                String[] cells = (i + ",city " + i + ",north,12.5,47.1").split(",");
                cities.put(cells[0], cells[1]);
            }
            for (int i = 0; i < 2000; i++) {
                work();
                String city = cities.get(Integer.toString(i)).toUpperCase().repeat(9); // Parsed
                if (leak) asked.add(city);
            }
        }
    }

    static final class Summary {
        static final List<long[]> calls = new ArrayList<>();

        static void run() {
            for (int i = 0; i < 8000; i++) {
                work();
                calls.add(new long[10]); // Summary
                if (!leak && i >= 100) calls.remove(0);
            }
            List<String> page = new ArrayList<>();
            for (long[] call : calls) page.add("A call of " + call.length + " steps" + ".".repeat(80));
            scratch = page.size();
        }
    }

    static final class Stages {
        static final List<int[]> rows = new ArrayList<>();

        static void run() {
            for (int i = 0; i < 6000; i++) {
                work();
                rows.add(new int[20]); // Stages
            }
            if (!leak) rows.clear();
            for (int i = 0; i < 6000; i++) scratch = new char[200];
        }
    }

    static final class Backlog {
        static void run() throws Exception {
            BlockingQueue<byte[]> mails = new LinkedBlockingQueue<>(leak ? 1 << 30 : 2000);
            for (int i = 0; i < 6000; i++) {
                mails.offer(new byte[400]); // Backlog
                if (i % 2 == 0) mails.poll();
            }
        }
    }

    static final class Workers {
        static final ThreadLocal<List<String>> TAGS = ThreadLocal.withInitial(ArrayList::new);

        static void serve() {
            work();
            TAGS.get().add("tag " + random.nextLong()); // Workers
            if (!leak) TAGS.remove();
        }

        static void run() throws Exception {
            ExecutorService workers = Executors.newFixedThreadPool(4);
            for (int i = 0; i < 3000; i++) workers.submit(Workers::serve).get();
            workers.shutdown();
        }
    }

    static final class Weak {
        static final Map<Object, Object[]> notes = new WeakHashMap<>();

        static void run() {
            for (int i = 0; i < 4000; i++) {
                work();
                Object key = new long[30]; // Weak
                notes.put(key, new Object[] {leak ? key : "note"});
            }
        }
    }

    static final class Concat {
        static String history = "";

        static void run() {
            for (int i = 0; i < 500; i++) {
                history = (leak ? history : "") + "x".repeat(300) + i; // Concat
            }
        }
    }

    static final class Trie {
        static final Trie paths = new Trie();
        final Map<Character, Trie> children = new HashMap<>();

        static void run() {
            for (int i = 0; i < 1500; i++) {
                work();
                Trie at = paths;
                for (char c : Integer.toHexString(random.nextInt(leak ? 1 << 30 : 400)).toCharArray()) {
                    at = at.children.computeIfAbsent(c, k -> new Trie()); // Trie
                }
            }
        }
    }

    static final class Evicted {
        static final Map<String, int[]> byOwner = new HashMap<>();
        static final Map<String, int[]> cache =
                new LinkedHashMap<>() {
                    @Override
                    protected boolean removeEldestEntry(Map.Entry<String, int[]> eldest) {
                        if (!leak && size() > 2000) byOwner.remove(eldest.getKey());
                        return size() > 2000;
                    }
                };

        static void run() {
            for (int i = 0; i < 6000; i++) {
                int[] document = new int[100]; // Evicted
                byOwner.put("d" + i, document);
                cache.put("d" + i, document);
            }
        }
    }

    static final class Reused {
        static final StringBuilder reply = new StringBuilder();

        static void run() {
            for (int i = 0; i < 400; i++) {
                for (int k = 0; k < 10; k++) work();
                if (!leak) reply.setLength(0);
                reply.append("y".repeat((int) (2000 / (random.nextDouble() + 0.01)))); // Reused
            }
        }
    }

    static final class Cycles {
        static final List<byte[]> segments = new ArrayList<>();

        static void run() {
            for (int cycle = 0; cycle < 6; cycle++) {
                int before = segments.size();
                for (int i = 0; i < 1500; i++) segments.add(new byte[600]); // Cycles
                for (int i = 0; i < 1500; i++) scratch = "merged " + i + "z".repeat(200);
                segments.subList(before + (leak ? 300 : 0), segments.size()).clear();
            }
        }
    }

    static final class Tenants {
        final List<byte[]> events = new ArrayList<>();

        static void run() {
            Tenants[] tenants = new Tenants[20];
            for (int i = 0; i < 6000; i++) {
                int at = random.nextInt(tenants.length);
                if (tenants[at] == null || (random.nextInt(40) == 0 && !(leak && at == 7))) tenants[at] = new Tenants();
                tenants[at].events.add(new byte[1000]); // Tenants
            }
        }
    }

    static final class Late {
        static final List<byte[]> unsent = new ArrayList<>();

        static void run() {
            for (int i = 0; i < 10_000; i++) {
                work();
                byte[] message = new byte[200]; // Late
                if (i > 6000 && (leak || i < 7000)) unsent.add(message);
                else unsent.clear();
            }
        }
    }

    static final class Halves {
        static final List<byte[]> pending = new ArrayList<>();

        static void run() {
            for (int i = 0; i < 9000; i++) {
                work();
                pending.add(new byte[200]); // Halves
                if (!leak && pending.size() == 3000) pending.clear();
            }
        }
    }

    static final class Window {
        static final Deque<int[]> recent = new ArrayDeque<>();
        static final Map<Integer, List<int[]>> byDay = new HashMap<>();

        static void run() {
            for (int i = 0; i < 6000; i++) {
                work();
                int[] order = new int[100]; // Window
                recent.add(order);
                if (recent.size() > 2500) recent.poll();
                if (leak) byDay.computeIfAbsent(i / 10, day -> new ArrayList<>()).add(order);
            }
        }
    }

    static final class Timers {
        static void run() {
            Timer timer = new Timer("heartbeats", true);
            for (int i = 0; i < 3000; i++) {
                work();
                byte[] peer = new byte[200]; // Timers
                TimerTask task = new TimerTask() {
                    @Override
                    public void run() {
                        scratch = peer;
                    }
                };
                timer.schedule(task, 3_600_000);
                if (!leak) task.cancel();
                if (i % 100 == 0) timer.purge();
            }
        }
    }
}
