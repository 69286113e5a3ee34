//! The machine: disks, accounts, services, processes, packages and stored credentials.

use proto::Permission::{Ask, Block};

use super::Call;
use super::table::{Harm, Row};
use crate::args::is_among;
use crate::marks;
use crate::paths::fits_any;
use crate::shell::Shell;

const ERASES_DISK: Harm = Harm("can erase a disk or its partitions; leave that to the user");
const STOPS_MACHINE: Harm = Harm("stops the machine; leave that to the user");
const CHANGES_ACCOUNTS: Harm = Harm("changes who may use this machine; tell the user what is needed");
const DROPS_DEFENCES: Harm =
    Harm("switches off the machine's defences or its network; leave that to the user");
const CHANGES_SYSTEM: Harm = Harm("changes the system beyond this project; the user has to agree to that");
const LOSES_JOBS: Harm = Harm("replaces or deletes the user's scheduled jobs; give the user the line to add");
const KILLS_OTHERS: Harm = Harm("ends processes that are not this task's; end yours by their ids");
const ERASES_RECORDS: Harm = Harm("erases logs, history or backups; leave that to the user");
pub const SHOWS_CREDENTIAL: Harm =
    Harm("prints a stored credential; let the tool that needs it read it by itself");

pub const ROWS: &[Row] = &[
    (
        Block,
        ERASES_DISK,
        &[
            "mkfs|mkfs.*|mke2fs|mkswap|mkdosfs|newfs*|blkdiscard|lvremove|vgremove|pvremove|lvreduce|diskpart",
            "wipefs -a|--all|-o|--offset",
            "fdisk|sfdisk|cfdisk|gdisk|sgdisk|parted !-l|--list|-p|--print|print",
            "diskutil erase*|secureErase|zeroDisk|randomDisk|partitionDisk|reformat",
            "diskutil apfs delete*|erase*",
            "cryptsetup luksFormat|luksErase|erase|luksKillSlot|luksRemoveKey",
            "zfs|zpool destroy",
            "btrfs subvolume delete",
            "nvme format|sanitize",
            "mdadm --zero-superblock|--create|--stop",
            "hdparm --security-erase*",
            "badblocks -w",
        ],
    ),
    (
        Block,
        STOPS_MACHINE,
        &[
            "shutdown|reboot|halt|poweroff",
            "init|telinit 0|1|6",
            "systemctl poweroff|reboot|halt|kexec|suspend|hibernate|rescue|emergency|isolate",
        ],
    ),
    (Block, CHANGES_ACCOUNTS, &["userdel|deluser|groupdel|delgroup|passwd|chpasswd|visudo|vipw"]),
    (Ask, CHANGES_ACCOUNTS, &["useradd|adduser|usermod|gpasswd|chsh|ssh-copy-id", "ssh-add -D"]),
    (
        Block,
        DROPS_DEFENCES,
        &[
            "iptables|ip6tables -F|--flush|-X|-P|--policy",
            "nft flush|delete",
            "ufw disable|reset",
            "pfctl -d",
            "setenforce 0|permissive",
            "csrutil disable",
            "spctl --master-disable|--global-disable",
            "ip link|addr|address|route del|delete|flush",
            "ip link set .. down",
            "ifconfig .. down",
            "ifdown",
        ],
    ),
    (Block, LOSES_JOBS, &["crontab -r"]),
    (Ask, LOSES_JOBS, &["crontab !-l"]),
    (Block, KILLS_OTHERS, &["killall5", "loginctl terminate-*|kill-*"]),
    (
        Ask,
        ERASES_RECORDS,
        &["history -c", "journalctl --vacuum-*", "tmutil delete*|disable", "gpg|gpg2 --delete-secret-*"],
    ),
    (
        Ask,
        CHANGES_SYSTEM,
        &[
            "systemctl stop|disable|mask|kill !--user",
            "service .. stop",
            "launchctl unload|bootout|remove|disable",
            "apt|apt-get|aptitude|dnf|yum|zypper|snap remove|purge|autoremove|erase",
            "apk del",
            "dpkg -r|-P|--remove|--purge",
            "rpm -e|--erase",
            "pacman -R*",
            "brew uninstall|remove -f|--force|--ignore-dependencies",
            "sysctl -w|--write",
            "iptables|ip6tables -A|-I|-D",
            "umount|swapoff|rmmod|insmod|grub-install",
            "mount -o",
        ],
    ),
    (
        Block,
        SHOWS_CREDENTIAL,
        &[
            "gpg|gpg2 --export-secret-*",
            "security dump-keychain|export",
            "security find-*-password -w|-g",
            "secret-tool lookup|search",
            "pass|gopass show",
            "getent shadow|gshadow",
        ],
    ),
];

/// Ending one of these ends the user's session, or the gate.
const VITAL: &str =
    "init systemd* launchd sshd ssh dockerd Xorg WindowServer bash zsh sh tmux agent-review* . .*";

pub fn apply(shell: &mut Shell, call: &Call) -> Option<String> {
    let ends_others = match call.program {
        // The first argument may be a signal, as in `kill -1 42`.
        "kill" => call.arguments.iter().enumerate().any(|(at, id)| id == "1" || (id == "-1" && at > 0)),
        "pkill" | "killall" => {
            let args = call.args("-u -U --user -s --signal -P -g");
            let is_vital =
                |name: &&str| name.is_empty() || (fits_any(name, VITAL) && !name.starts_with("./"));
            args.operands.iter().any(is_vital) || (args.operands.is_empty() && args.has("-u -U --user"))
        }
        _ => return None,
    };
    if ends_others && !call.arguments.first().is_some_and(|first| is_among(first, "-0 -l")) {
        call.object(shell, Block, KILLS_OTHERS);
    }
    Some(marks::unknown())
}
