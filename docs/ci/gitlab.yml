# Agent Review for merge requests. Add this to .gitlab-ci.yml, or `include` it.

# Runs the merge request's code, and so needs no secret.
agent-review:
  stage: test
  # Use an image that has what your checks need. If it has agent-review too, nothing is built.
  image: rust:1.95
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    # SET THIS: the Git address from which to install Agent Review.
    AGENT_REVIEW_SOURCE: https://example.invalid/agent-review.git
    # A tag or a commit there.
    AGENT_REVIEW_REVISION: v0.1.0
    GIT_DEPTH: "0"
  script:
    # Away from the checkout, whose rust-toolchain.toml would otherwise choose the compiler.
    - |
      command -v agent-review >/dev/null ||
        (cd / && cargo install --locked --git "$AGENT_REVIEW_SOURCE" --rev "$AGENT_REVIEW_REVISION" agent-review)
    # In a fork's pipeline `origin` is the fork, whose branches must not be trusted.
    - |
      source=origin
      [ "$CI_PROJECT_ID" = "$CI_MERGE_REQUEST_PROJECT_ID" ] || source=$CI_MERGE_REQUEST_PROJECT_URL.git
      target=refs/agent-review/target
      git -c 'credential.helper=!f() { echo username=gitlab-ci-token; echo "password=$CI_JOB_TOKEN"; }; f' \
        fetch --quiet --no-tags "$source" "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:$target"
    # Comments go on the merge request's own lines, which a merged result may have moved.
    - git checkout --quiet --detach "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"
    # Install here what your checks need. That runs outside the sandbox, so use `npm ci --ignore-scripts` or its like.
    - |
      status=0
      agent-review review --scope branch --base "$target" --trust "$target" --format summary >/dev/null || status=$?
      # The merge request may have put something of its own there.
      rm -rf agent-review-reports
      mkdir agent-review-reports
      case $status in
        0 | 1 | 3)
          agent-review report --format summary >agent-review-reports/summary.md
          for format in json rdjson sarif; do
            agent-review report --format "$format" >"agent-review-reports/report.$format"
          done
          ;;
        *) printf '## Agent Review did not run\n\nNothing was reviewed. The log says why.\n' >agent-review-reports/summary.md ;;
      esac
      cat agent-review-reports/summary.md
      exit "$status"
  # 3 says that something did not run. A container that allows no sandbox has its checks withheld, and ends so.
  allow_failure:
    exit_codes: 3
  artifacts:
    when: always
    expose_as: Agent Review
    paths:
      - agent-review-reports/

# Holds the token, and so runs nothing of the merge request. Create REVIEWDOG_GITLAB_API_TOKEN as a masked
# variable with the environment scope `agent-review-comments`, which keeps it from every other job.
agent-review-comments:
  stage: test
  image: golang:1.24
  needs: [agent-review]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
      when: always
  environment:
    name: agent-review-comments
    action: access
  inherit:
    default: false
  variables:
    GIT_DEPTH: "0"
  script:
    - |
      if [ -z "$REVIEWDOG_GITLAB_API_TOKEN" ] || [ ! -f agent-review-reports/report.rdjson ]; then
        echo "No comments were posted: there is no token, or no report."
        exit 0
      fi
    - command -v reviewdog >/dev/null || (cd / && go install github.com/reviewdog/reviewdog/cmd/reviewdog@v0.20.3)
    - |
      export GITLAB_API="$CI_API_V4_URL" CI_COMMIT="${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"
      reviewdog -f=rdjson -name=agent-review -reporter=gitlab-mr-discussion -filter-mode=file \
        <agent-review-reports/report.rdjson
