package generated;

/** What generated code allocates and links, and the superclass of each generated class. */
public class Cell {
  public static Cell shared;
  /** The state of the random numbers that branches take, and how many backward jumps remain. */
  public static int dice, fuel;

  public Cell link;
  public volatile Cell volatileLink;
  public int number;

  public Cell() {}

  /** Lets time pass both before and after it has used its argument. */
  public Cell(Cell link) {
    new Cell();
    this.link = link;
    new Cell();
  }
}
