# Agent Review for pull requests. Save this as .github/workflows/agent-review.yml.
name: Agent Review

# Never `pull_request_target`: that would hand a fork's code your secrets.
on: pull_request

env:
  # SET THIS: the Git address from which to install Agent Review.
  AGENT_REVIEW_SOURCE: https://example.invalid/agent-review.git
  # A tag or a commit there. The built programs are cached under it.
  AGENT_REVIEW_REVISION: v0.1.0

permissions: {}

concurrency:
  group: agent-review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  # Runs the pull request's code, and so has no secret and can write nothing.
  review:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    outputs:
      reported: ${{ steps.review.outputs.reported }}
    steps:
      - id: cache
        uses: actions/cache@v4
        with:
          path: ${{ runner.temp }}/agent-review/bin
          key: agent-review-${{ runner.os }}-${{ runner.arch }}-${{ env.AGENT_REVIEW_REVISION }}

      # Before the checkout, whose rust-toolchain.toml would otherwise choose the compiler.
      - name: Install Agent Review
        if: steps.cache.outputs.cache-hit != 'true'
        run: >-
          cargo install --locked --root "$RUNNER_TEMP/agent-review"
          --git "$AGENT_REVIEW_SOURCE" --rev "$AGENT_REVIEW_REVISION" agent-review

      # Ubuntu forbids user namespaces, which leaves Landlock. With no sandbox, checks are withheld.
      - name: Allow the sandbox
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0 || true

      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false

      # Comments go on the pull request's own lines, which the merge commit may have moved.
      - name: Leave the merge commit
        env:
          HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        run: git checkout --quiet --detach "$HEAD_SHA"

      # Install here what your checks need. That runs outside the sandbox, so use `npm ci --ignore-scripts` or its like.

      - name: Review
        id: review
        env:
          AGENT_REVIEW_HOME: ${{ runner.temp }}/agent-review/state
          TARGET: refs/remotes/origin/${{ github.base_ref }}
        run: |
          export PATH="$RUNNER_TEMP/agent-review/bin:$PATH"
          reports="$RUNNER_TEMP/reports"
          mkdir -p "$reports"

          # The log will quote the pull request, and the runner must not take that for commands.
          token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
          echo "::stop-commands::$token"
          trap 'echo "::$token::"' EXIT

          status=0
          agent-review review --scope branch --base "$TARGET" --trust "$TARGET" 2>&1 || status=$?
          case $status in
            0 | 1 | 3) ;;
            *)
              printf '## Agent Review did not run\n\nNothing was reviewed. The log says why.\n' >>"$GITHUB_STEP_SUMMARY"
              exit "$status"
              ;;
          esac
          agent-review report --format summary >>"$GITHUB_STEP_SUMMARY"
          for format in json rdjson sarif; do
            agent-review report --format "$format" >"$reports/report.$format"
          done
          echo reported=true >>"$GITHUB_OUTPUT"
          exit "$status"

      - if: ${{ !cancelled() && steps.review.outputs.reported == 'true' }}
        uses: actions/upload-artifact@v4
        with:
          name: agent-review
          path: ${{ runner.temp }}/reports

  # The next two may write, and so check nothing out: all they get of the pull request is the reports.
  comment:
    needs: review
    # A fork's token cannot comment.
    if: ${{ !cancelled() && needs.review.outputs.reported == 'true' && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: agent-review
          path: ${{ runner.temp }}/reports
      - uses: reviewdog/action-setup@d8a7baabd7f3e8544ee4dbde3ee41d0011c3a93f # v1.5.0
        with:
          reviewdog_version: v0.20.3
      - name: Comment
        env:
          REVIEWDOG_GITHUB_API_TOKEN: ${{ github.token }}
        run: |
          git init --quiet # reviewdog wants a repository, and asks GitHub for the diff.
          reviewdog -f=rdjson -name=agent-review -reporter=github-pr-review -filter-mode=file \
            <"$RUNNER_TEMP/reports/report.rdjson"

  code-scanning:
    needs: review
    # In a private repository that has GitHub Code Security, drop the last condition.
    if: ${{ !cancelled() && needs.review.outputs.reported == 'true' && !github.event.repository.private }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: agent-review
          path: ${{ runner.temp }}/reports
      # GitHub ignores suppressions, and would raise an alert for each dismissed finding.
      - name: Leave out what is suppressed
        run: jq '.runs[].results |= map(select(.suppressions == []))' "$RUNNER_TEMP/reports/report.sarif" >open.sarif
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: open.sarif
          ref: refs/pull/${{ github.event.pull_request.number }}/head
          sha: ${{ github.event.pull_request.head.sha }}
