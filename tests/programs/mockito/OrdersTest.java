import static org.junit.jupiter.api.Assertions.*;
import static org.mockito.Mockito.*;

import java.time.Clock;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.mockito.ArgumentCaptor;
import org.mockito.InOrder;
import org.mockito.MockedConstruction;
import org.mockito.MockedStatic;

/** Mockito attaches an agent, retransforms classes of the JDK too, and keeps stack frames. */
class OrdersTest {
  static final class Stock {
    int count(String item) { return item.length(); }
  }

  @Test void finalClass() {
    Stock stock = mock(Stock.class);
    when(stock.count(anyString())).thenReturn(1).thenThrow(IllegalStateException.class);
    assertEquals(1, stock.count("bolt"));
    assertThrows(IllegalStateException.class, () -> stock.count("nut"));
  }

  @Test void spyOfAJdkClass() {
    List<String> items = spy(new ArrayList<>());
    for (int i = 0; i < 200; i++) items.add("item " + i);
    InOrder order = inOrder(items);
    order.verify(items).add("item 3");
    order.verify(items).add("item 7");
    assertEquals(200, items.size());
  }

  @Test void staticMethod() {
    UUID fixed = new UUID(1, 2);
    try (MockedStatic<UUID> uuids = mockStatic(UUID.class, CALLS_REAL_METHODS)) {
      uuids.when(UUID::randomUUID).thenReturn(fixed);
      assertSame(fixed, UUID.randomUUID());
    }
  }

  @Test void construction() {
    try (MockedConstruction<Stock> stocks = mockConstruction(Stock.class)) {
      assertEquals(0, new Stock().count("bolt"));
      assertEquals(1, stocks.constructed().size());
    }
    assertEquals(4, new Stock().count("bolt"));
  }

  @Test void captor() {
    Function<String, String> wrap = mock();
    wrap.apply("gift");
    ArgumentCaptor<String> wrapped = ArgumentCaptor.captor();
    verify(wrap).apply(wrapped.capture());
    assertEquals("gift", wrapped.getValue());
  }

  @Test void deepStubs() {
    Clock clock = mock(Clock.class, RETURNS_DEEP_STUBS);
    when(clock.withZone(any()).instant()).thenReturn(Instant.EPOCH);
    assertEquals(Instant.EPOCH, clock.withZone(null).instant());
  }
}
