import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;

/** Registers a counter for each connection, and removes it afterwards. */
public final class MicrometerMeters {
    static final CompositeMeterRegistry METERS = new CompositeMeterRegistry();

    public static void main(String[] args) {
        SimpleMeterRegistry backend = new SimpleMeterRegistry();
        backend.config().commonTags("region", "north");
        METERS.add(backend);
        for (int i = 0; i < 5000; i++) {
            Counter counter = METERS.counter("messages", "connection", "c" + i); // feeds
            counter.increment();
            METERS.remove(counter);
        }
    }
}
