package qtrtrace;

import org.dacapo.harness.Callback;
import org.dacapo.harness.CommandLineArgs;

/**
 * Makes each iteration of a DaCapo benchmark a span named {@code iteration}. If nothing is being
 * recorded when the last begins, as under {@code qtr-record --paused}, it records that one alone.
 */
public class QtrCallback extends Callback {
    private static final String NAME = "iteration";

    private Qtr.Span span;
    private boolean startedRecording;

    public QtrCallback(CommandLineArgs arguments) {
        super(arguments);
    }

    @Override
    public void start(String benchmark) {
        super.start(benchmark);
        span = Qtr.spanAllThreads(NAME);
        startedRecording = !isWarmup() && !span.isRecorded() && Qtr.start();
        if (startedRecording) span = Qtr.spanAllThreads(NAME);
    }

    /** What 9.12 calls. Later harnesses have no such method, and never link it. */
    @Override
    public void stop() {
        span.close();
        super.stop();
        stopIfStarted();
    }

    /** What 9.12-MR1 and 23.11 call. */
    @Override
    public void stop(long duration) {
        span.close();
        super.stop(duration);
        stopIfStarted();
    }

    private void stopIfStarted() {
        if (startedRecording) Qtr.stop();
    }
}
