version: 1
evidence:
  commands:
    - id: payment-test
      description: Pays an order through a gateway that loses its first reply
      before:
        - [javac, -d, build, -sourcepath, src, test/payments/PaymentServiceTest.java]
      argv: [java, -cp, build, payments.PaymentServiceTest]
      timeoutSeconds: 120
    - id: one-test
      description: Runs one new Java file that has a main method
      before:
        - [javac, -d, build, -sourcepath, src, src/payments/PaymentService.java]
      argv: [java, -cp, build, "{reproduction}"]
      reproduction: "test/**/*.java"
      timeoutSeconds: 120
