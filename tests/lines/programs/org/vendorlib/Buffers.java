package org.vendorlib;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.util.Arrays;

/** The library that Shop uses. */
public class Buffers implements InvocationHandler, Runnable {
  private static final short[] EMPTY = {};

  public static short[] grow(short[] seed) {
    return Arrays.copyOf(seed, 8); // grow
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] arguments) {
    run();
    return null;
  }

  @Override
  public void run() {
    grow(EMPTY);
  }
}
