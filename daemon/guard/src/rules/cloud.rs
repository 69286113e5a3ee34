//! What lives elsewhere: cloud resources, clusters, containers' data, forges and registries.

use proto::Permission::{Ask, Block};

use super::system::SHOWS_CREDENTIAL;
use super::table::{Harm, Row};

const DESTROYS: Harm = Harm("destroys remote resources or their data; show the user the command instead");
const CHANGES: Harm = Harm("can replace or remove what others rely on; the user has to agree to that");
const LOSES_VOLUMES: Harm = Harm("deletes containers or their data; remove only what you made, by name");
const PUBLISHES: Harm =
    Harm("changes a public release, which cannot be undone; the user has to agree to that");

pub const ROWS: &[Row] = &[
    (
        Block,
        DESTROYS,
        &[
            "terraform|tofu|terragrunt|pulumi|cdk|cdktf destroy",
            "terraform|tofu|terragrunt apply -destroy|--destroy",
            "terragrunt run-all destroy",
            "pulumi stack rm",
            "serverless|sls|sst remove",
            "sam|eksctl|kops|amplify delete",
            "aws s3 rb",
            "aws s3 rm --recursive",
            "aws !s3 .. delete-*|terminate-*|batch-delete-*|purge-*|deregister-*|schedule-key-deletion|close-account",
            "gcloud|az|doctl|oci|hcloud|linode-cli|openstack|scw .. delete|delete-batch|destroy|purge",
            "gcloud storage rm",
            "gsutil|s3cmd rm|rb|del",
            "bq rm",
            "rclone purge|delete",
            "kubectl|oc delete ns|ns/*|namespace*|project|pv|pvc|pvc/*|persistentvolume*|node*|crd*|all",
            "kubectl|oc delete --all|-A|--all-namespaces",
            "heroku *:destroy|destroy|pg:reset",
            "fly|flyctl .. destroy",
            "vercel remove|rm",
            "netlify|firebase *:delete",
            "wrangler|railway .. delete",
            "supabase projects delete",
            "gh|glab repo delete",
            "vault .. delete|destroy|disable",
            "kafka-topics* --delete",
        ],
    ),
    (
        Ask,
        CHANGES,
        &[
            "terraform|tofu|terragrunt apply|force-unlock",
            "terraform|tofu state rm|push",
            "terraform|tofu workspace delete",
            "pulumi up",
            "aws s3 rm",
            "aws s3 sync --delete",
            "aws !s3 .. stop-*|reboot-*|remove-*|revoke-*|disable-*|detach-*",
            "gsutil rsync -d",
            "rclone sync",
            "kubectl|oc delete|drain",
            "kubectl|oc replace --force",
            "kubectl|oc scale --replicas=0",
            "helm uninstall|delete|del|un",
            "argocd|flux .. delete|uninstall",
            "vagrant destroy",
            "gh|glab release|secret|variable|issue|ssh-key|gist delete|remove",
            "gh repo archive",
            "gh repo edit --visibility",
            "gh pr merge --admin",
            "gh api .. DELETE",
            "gh api -XDELETE|--method=DELETE",
        ],
    ),
    (
        Block,
        LOSES_VOLUMES,
        &["docker|podman system prune --volumes", "docker|podman volume prune", "podman system reset"],
    ),
    (
        Ask,
        LOSES_VOLUMES,
        &[
            "docker|podman system prune",
            "docker|podman image prune -a|--all",
            "docker|podman volume rm|remove",
            "docker|podman compose down -v|--volumes",
            "docker-compose|podman-compose down -v|--volumes",
            // Of whatever another command lists: this is `marks::UNKNOWN`.
            "docker|podman rm|rmi|kill .. \u{E000}*",
            "docker|podman container|image rm .. \u{E000}*",
        ],
    ),
    (Block, PUBLISHES, &["npm|pnpm unpublish"]),
    (
        Ask,
        PUBLISHES,
        &[
            "npm|pnpm|yarn|bun|cargo|poetry|uv|hatch|flit publish",
            "npm deprecate",
            "cargo|gem yank",
            "gem push",
            "twine upload",
        ],
    ),
    (
        Ask,
        SHOWS_CREDENTIAL,
        &[
            "gh auth token",
            "gh auth status -t|--show-token",
            "aws configure export-credentials",
            "aws configure get *secret_access_key|*session_token",
            "aws secretsmanager get-secret-value",
            "aws ssm get-parameter* --with-decryption",
            "gcloud auth .. print-*",
            "gcloud secrets versions access",
            "az account get-access-token",
            "az keyvault secret show|download",
            "kubectl|oc get secret|secrets|secret/* -o*|--output",
            "kubectl|oc config view --raw",
            "vault read",
            "vault kv get",
            "op read",
            "heroku auth:token",
        ],
    ),
];
