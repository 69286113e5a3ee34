version: 1
evidence:
  commands:
    - id: payment-test
      description: Pays an order through a gateway that loses its first reply
      before:
        - [javac, -d, build, -sourcepath, src, test/payments/PaymentServiceTest.java]
      argv: [java, -cp, build, payments.PaymentServiceTest]
      timeoutSeconds: 120
