//! The tables of paths. A name may hold one `*`, and a folder stands for all that is in it.

use crate::paths::{self, begins_with_any, fits_any, passes_any};

/// Wherever they are, since `/root/.ssh` is as secret as `~/.ssh`.
pub const SECRET_STORES: &str = "
    .ssh .gnupg .aws .azure .oci .kube/config .docker/config.json .config/gcloud .config/gh/hosts.yml .config/hub
    .config/glab-cli .config/doctl .config/rclone .config/op .config/sops .config/git/credentials .git-credentials
    .netrc _netrc .pgpass .my.cnf .pypirc .s3cfg .boto .vault-token .password-store .cargo/credentials*
    .gem/credentials .terraform.d/credentials* .terraformrc .cache/huggingface/token
    .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .local/share/opencode/auth.json
    .local/share/kilo/auth.json .openclaw/credentials .config/github-copilot
    .local/share/keyrings Library/Keychains Library/Cookies .mozilla/firefox .config/google-chrome .config/chromium
    .config/BraveSoftware Library/Application*/Google/Chrome Library/Application*/Firefox
    .bitcoin .ethereum .electrum .bash_history .zsh_history .psql_history .mysql_history";
/// A project's own files of these names hold settings.
const SECRET_IN_HOME: &str = ".npmrc .yarnrc.yml .m2/settings.xml .gradle/gradle.properties";
const SECRET_IN_SYSTEM: &str = "
    /etc/shadow* /etc/gshadow* /etc/master.passwd /etc/sudoers* /etc/ssh/ssh_host_* /etc/ssl/private
    /etc/kubernetes/*.conf /proc/*/environ /run/secrets /var/run/secrets";
const PUBLIC_IN_STORES: &str = "
    .ssh/*.pub .ssh/known_hosts* .ssh/config .ssh/authorized_keys .ssh/allowed_signers .aws/config ssh/*.pub";
const SECRET_NAMES: &str = "
    .env .env.* .env* *.env id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p12 *.pfx *.p8 *.ppk *.jks *.keystore
    *.kdbx *.tfstate *.tfstate.backup .htpasswd .dev.vars kubeconfig credentials.json client_secret*.json
    service-account*.json service_account*.json serviceaccount*.json secrets.json secrets.yaml secrets.yml secrets.toml";
/// Words of a file's name that make it no secret.
const PUBLIC_WORDS: &str = "
    example examples sample template tmpl tpl dist default defaults schema pub public pubkey cert certificate cacert
    crt ca chain fullchain csr md ts js py rs envrc";
const SAMPLE_FOLDERS: &str = "fixtures __fixtures__ testdata test-data node_modules site-packages";
const CREDENTIAL_ENDINGS: &str = "*TOKEN *SECRET *PASSWORD *PASSWD *_PASS *API_KEY *APIKEY *ACCESS_KEY *SECRET_KEY *PRIVATE_KEY *CREDENTIALS";

/// From the root of the project, and from the home folder. The agents are the reviewers and the verifier.
pub const GATE_FILES: &str = "
    .agent-review .config/agent-review .local/state/agent-review
    .git/hooks .git/config .husky .githooks
    .claude/settings*.json .claude/hooks .claude/plugins
    .codex/hooks.json .codex/config.toml
    .gemini/settings.json .gemini/hooks
    opencode.json* .opencode/opencode.json* .opencode/plugin* .config/opencode/opencode.json* .config/opencode/plugin*
    kilo.json* .kilo/kilo.json* .kilo/plugin* .kilocode/plugin* .config/kilo/kilo.json* .config/kilo/plugin*
    .openclaw/openclaw.json .openclaw/plugins .openclaw/extensions .openclaw/agent-review*
    .cursor/hooks.json .cursor/hooks
    .github/hooks .copilot/hooks
    .claude/agents/agent-review-* .codex/agents/agent-review-* .gemini/agents/agent-review-*
    .opencode/agents/agent-review-* .config/opencode/agents/agent-review-* .kilo/agents/agent-review-*
    .config/kilo/agents/agent-review-* .cursor/agents/agent-review-* .github/agents/agent-review-*
    .copilot/agents/agent-review-*";
/// Variables that move a folder of the home folder elsewhere.
pub const MOVED_FOLDERS: [(&str, &str); 6] = [
    ("CLAUDE_CONFIG_DIR", ".claude/"),
    ("CODEX_HOME", ".codex/"),
    ("GEMINI_CLI_HOME", ""),
    ("OPENCLAW_HOME", ""),
    ("OPENCLAW_STATE_DIR", ".openclaw/"),
    ("XDG_CONFIG_HOME", ".config/"),
];
/// In `.git`, and harmless to write.
pub const LOOSE_IN_GIT: &str = "*.lock exclude *_EDITMSG *_MSG";

/// In the home folder: what runs at each login, or decides who may log in.
pub const STARTUP_FILES: &str = "
    .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin .gitconfig
    .ssh .config/fish .config/git/config .config/autostart .config/systemd Library/LaunchAgents";
pub const SYSTEM_FOLDERS: &str = "
    /bin /boot /dev /etc /lib* /opt /proc /root /run /sbin /snap /srv /sys /usr /var /System /Library /Applications
    /private C:/Windows C:/Program*";
pub const TEMP_FOLDERS: [&str; 7] = [
    "/tmp",
    "/var/tmp",
    "/dev/shm",
    "/var/folders",
    "/private/tmp",
    "/private/var/tmp",
    "/private/var/folders",
];
pub const STREAMS: &str = "/dev/null /dev/zero /dev/full /dev/std* /dev/tty /dev/fd /dev/pts /proc/self/fd";
pub const NETWORK_DEVICES: &str = "/dev/tcp /dev/udp";

/// What tools make again, for where Git cannot say what is ignored.
pub const BUILD_OUTPUT: &str = "
    target node_modules dist build out coverage htmlcov .venv venv __pycache__ .pytest_cache .mypy_cache .ruff_cache
    .tox .nox .next .nuxt .turbo .parcel-cache .svelte-kit .gradle .cache .nyc_output .coverage *.egg-info
    *.pyc *.pyo *.o *.class *.log *.tmp *.orig *.rej *.bak *.swp *~ .DS_Store";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrecy {
    Certain,
    /// By its name alone. A file that is committed is none.
    Likely,
}

pub fn secrecy(path: &str, home: &str) -> Option<Secrecy> {
    let name = paths::name(path);
    let is_stored = passes_any(path, SECRET_STORES)
        || begins_with_any(path, SECRET_IN_SYSTEM)
        || paths::below(path, home).is_some_and(|rest| begins_with_any(rest, SECRET_IN_HOME));
    let is_named = || {
        fits_any(name, SECRET_NAMES)
            && !name.split(['.', '-', '_']).any(|word| fits_any(word, PUBLIC_WORDS))
            && !passes_any(path, SAMPLE_FOLDERS)
    };
    if is_stored {
        (!passes_any(path, PUBLIC_IN_STORES)).then_some(Secrecy::Certain)
    } else {
        is_named().then_some(if name == ".env" { Secrecy::Certain } else { Secrecy::Likely })
    }
}

pub fn is_credential_name(variable: &str) -> bool {
    fits_any(variable, CREDENTIAL_ENDINGS)
}
