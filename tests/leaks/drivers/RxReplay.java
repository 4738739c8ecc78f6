import io.reactivex.Flowable;
import io.reactivex.disposables.Disposable;
import io.reactivex.processors.PublishProcessor;
import org.reactivestreams.Subscription;

/** Keeps a disposed subscription to a stream that replays its last item. */
public final class RxReplay {
    static Subscription first;

    public static void main(String[] args) {
        PublishProcessor<String> source = PublishProcessor.create();
        Flowable<String> latest = source.replay(1).autoConnect();
        Disposable viewer = latest.doOnSubscribe(subscription -> first = subscription).subscribe();
        source.onNext("first");
        viewer.dispose();
        for (int i = 0; i < 50_000; i++) {
            source.onNext("reading number " + i); // feeds
        }
    }
}
