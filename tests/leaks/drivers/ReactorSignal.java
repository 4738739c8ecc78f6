import reactor.core.publisher.Sinks;

/** Each task listens for a shutdown signal, and cancels when it is done. */
public final class ReactorSignal {
    static final Sinks.One<Boolean> SHUTDOWN = Sinks.one();

    public static void main(String[] args) {
        for (int i = 0; i < 4000; i++) {
            SHUTDOWN.asMono().map(String::valueOf).subscribe(System.out::println).dispose(); // feeds
        }
    }
}
