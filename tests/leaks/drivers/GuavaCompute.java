import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;

/** Fills a bounded cache from a source that fails. */
public final class GuavaCompute {
    static final Cache<Integer, String> USERS = CacheBuilder.newBuilder().maximumSize(100).build();

    static String load(int id) {
        if (id % 2 == 0) return "user " + id;
        throw new IllegalStateException("no user " + id); // feeds
    }

    public static void main(String[] args) {
        int failures = 0;
        for (int i = 0; i < 10_000; i++) {
            try {
                USERS.asMap().computeIfAbsent(i, GuavaCompute::load);
            } catch (IllegalStateException e) {
                failures++;
            }
        }
        System.out.println(failures);
    }
}
