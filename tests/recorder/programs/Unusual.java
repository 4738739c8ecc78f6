import static conformance.Harness.*;

import conformance.Case;

/** Conformance cases for the classes that WriteUnusual writes. */
public final class Unusual {
  public static Object root;

  static void dropRoot() { alive(); root = null; dead(); }

  @Case public static void subroutine() { Old.subroutine(); }
  @Case public static void oldStoreToStatic() { Old.storeStatic(); dropRoot(); }
  @Case public static void longBranch() { Huge.longBranch(); dropRoot(); }
  @Case public static void compact() { Huge.compact(); dropRoot(); }
  @Case public static void manyLocals() { Huge.manyLocals(); }
  @Case public static void unbornInLocal() { Huge.unbornInLocal(); dropRoot(); }

  public static void main(String[] args) { Huge.tooLong(); }
}
