package com.acme;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.vendorlib.Buffers;

/** Reaches one site in the JDK from several lines. The tests find each line by its comment. */
public class Shop {
  static final List<Object> kept = new ArrayList<>();
  static final short[] SEED = new short[1];

  static void quote() {
    kept.add(Buffers.grow(SEED)); // quote
  }

  static void browse() {
    for (int i = 0; i < 2; i++) Arrays.copyOf(SEED, 8); // browse
  }

  public static void main(String[] arguments) throws InterruptedException {
    Class<?>[] interfaces = {Runnable.class};
    Runnable proxy =
        (Runnable) Proxy.newProxyInstance(Shop.class.getClassLoader(), interfaces, new Buffers());
    for (int i = 0; i < 100 * (1 + arguments.length); i++) quote(); // main
    for (int i = 0; i < 100; i++) {
      browse();
      proxy.run(); // proxy
    }
    Thread worker = new Thread(new Buffers());
    worker.start();
    worker.join();
  }
}
