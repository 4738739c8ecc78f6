package org.dacapo.harness;

/** The methods of all versions together. */
public class Callback {
    public Callback(CommandLineArgs arguments) {}

    public native boolean isWarmup();

    public native void start(String benchmark);

    public native void stop();

    public native void stop(long duration);
}
