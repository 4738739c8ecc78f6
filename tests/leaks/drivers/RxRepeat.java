import io.reactivex.Observable;
import io.reactivex.subjects.PublishSubject;

/** Each screen reloads on a shared signal until it is closed. */
public final class RxRepeat {
    static final PublishSubject<String> RELOADS = PublishSubject.create();

    public static void main(String[] args) {
        for (int i = 0; i < 3000; i++) {
            Observable<Integer> screen = Observable.just(i);
            screen.repeatWhen(done -> done.switchMap(any -> RELOADS)).subscribe().dispose(); // feeds
        }
    }
}
