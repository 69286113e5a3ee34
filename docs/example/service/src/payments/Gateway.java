package payments;

import java.util.concurrent.TimeoutException;

/** A card processor. It charges at most once for each idempotency key. */
public interface Gateway {
    /**
     * Returns the charge's id.
     *
     * @throws TimeoutException if no reply came; the card may still have been charged
     */
    String charge(String idempotencyKey, String orderId, long cents) throws TimeoutException;
}
