commands:
  - &test
    id: maven
    description: Run the tests with Maven
    # Failures are read from the reports, so that one module's does not keep the next from running.
    argv: [mvn, --offline, --batch-mode, -Dmaven.test.failure.ignore=true, -Dcheckstyle.skip, test]
    parser: junit
    reports: &surefire ["**/surefire-reports/TEST-*.xml"]
    when: &maven [{ file: pom.xml }]
    paths: ["*.{java,kt}", pom.xml, "*.gradle", "*.gradle.kts", "**/src/*/resources/"]
    roles: [correctness, test]
    onReview: true
    timeoutSeconds: 1800
  - <<: *test
    id: gradle
    description: Run the tests with the Gradle wrapper
    argv: [./gradlew, --offline, --no-daemon, --continue, test]
    reports: &results ["**/test-results/**/TEST-*.xml"]
    when: &wrapper [{ file: gradlew }]
  - <<: *test
    id: gradle
    description: Run the tests with Gradle
    argv: [gradle, --offline, --no-daemon, --continue, test]
    reports: *results
    when: &gradle [{ file: build.gradle }, { file: build.gradle.kts }, { file: settings.gradle }, { file: settings.gradle.kts }]
  - id: checkstyle
    description: Lint with Checkstyle, through Maven
    argv: [mvn, --offline, --batch-mode, -Dcheckstyle.failOnViolation=false, "checkstyle:check"]
    parser: checkstyle
    reports: [checkstyle-result.xml]
    when: [{ file: pom.xml, contains: maven-checkstyle-plugin }]
    paths: ["*.java", "checkstyle*.xml"]
    roles: [architecture]
    onReview: true
    timeoutSeconds: 900
  - &reproduce
    id: reproduce
    description: Run one new test class with Maven
    argv: [mvn, --offline, --batch-mode, -Dcheckstyle.skip, -Dsurefire.failIfNoSpecifiedTests=false, -DfailIfNoTests=false, "-Dtest={reproductionName}", test]
    parser: junit
    reports: *surefire
    when: *maven
    reproduction: "**/src/test/java/**/*.java"
    timeoutSeconds: 900
  - <<: *reproduce
    description: Run one new test class with the Gradle wrapper
    argv: [./gradlew, --offline, --no-daemon, test, --tests, "{reproductionName}"]
    reports: *results
    when: *wrapper
  - <<: *reproduce
    description: Run one new test class with Gradle
    argv: [gradle, --offline, --no-daemon, test, --tests, "{reproductionName}"]
    reports: *results
    when: *gradle
