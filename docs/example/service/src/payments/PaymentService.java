package payments;

import java.util.UUID;
import java.util.concurrent.TimeoutException;

public final class PaymentService {
    private static final int ATTEMPTS = 3;

    private final Gateway gateway;

    public PaymentService(Gateway gateway) {
        this.gateway = gateway;
    }

    /** Charges an order, trying again after a time-out. Returns the charge's id. */
    public String pay(String orderId, long cents) throws TimeoutException {
        String key = UUID.randomUUID().toString();
        for (int attempt = 1; ; attempt++) {
            try {
                return gateway.charge(key, orderId, cents);
            } catch (TimeoutException timeout) {
                if (attempt == ATTEMPTS) {
                    throw timeout;
                }
            }
        }
    }
}
