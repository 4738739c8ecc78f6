import java.time.Duration;
import reactor.core.publisher.Sinks;

/** Publishes through a sink that is to remember nothing. */
public final class ReactorReplay {
    static final Sinks.Many<String> NEWS = Sinks.many().replay().limit(Duration.ZERO);
    static long letters;

    public static void main(String[] args) {
        NEWS.asFlux().subscribe(text -> letters += text.length());
        for (int i = 0; i < 50_000; i++) {
            NEWS.tryEmitNext("headline number " + i); // feeds
        }
        System.out.println(letters);
    }
}
