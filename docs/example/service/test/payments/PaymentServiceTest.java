package payments;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeoutException;

public final class PaymentServiceTest {
    public static void main(String[] arguments) throws TimeoutException {
        LossyGateway gateway = new LossyGateway();
        new PaymentService(gateway).pay("order-17", 4_200);

        if (gateway.charges.size() != 1) {
            System.err.println("FAIL: expected 1 charge after a retry, found " + gateway.charges.size());
            System.exit(1);
        }
        System.out.println("ok: a retry charges once");
    }

    /** Takes the money, then loses its first reply. */
    private static final class LossyGateway implements Gateway {
        final Map<String, String> charges = new HashMap<>();
        private int calls;

        @Override
        public String charge(String idempotencyKey, String orderId, long cents) throws TimeoutException {
            charges.putIfAbsent(idempotencyKey, "charge-" + (charges.size() + 1));
            if (++calls == 1) {
                throw new TimeoutException("no reply");
            }
            return charges.get(idempotencyKey);
        }
    }
}
