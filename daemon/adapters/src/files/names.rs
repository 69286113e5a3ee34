//! Which of Git's file names Windows can hold.

use std::sync::LazyLock;

use regex::Regex;

/// Absent for a name that Windows would refuse, change, or take for a path, a stream or a device.
pub fn windows_name(name: &[u8]) -> Option<&str> {
    static UNFIT: LazyLock<Regex> = LazyLock::new(|| {
        let device = r"(?i)^(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[0-9¹²³]) *(\.|$)";
        Regex::new(&format!(r#"[\x00-\x1F<>:"\\|?*]|[. ]$|{device}"#)).expect("the pattern is valid")
    });
    str::from_utf8(name).ok().filter(|name| !UNFIT.is_match(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leaves_its_folder_or_stands_for_another() {
        for name in [r"..\a", "..", "C:", "a:stream", ".git.", "a ", "a?", "a\n", "nul", "Aux .c", "COM¹.txt"]
        {
            assert_eq!(windows_name(name.as_bytes()), None, "{name}");
        }
        assert_eq!(windows_name(b"caf\xe9"), None);
        for name in ["café", ".gitignore", "a b.c", "console.rs", "com10", "a.nul"] {
            assert_eq!(windows_name(name.as_bytes()), Some(name));
        }
    }
}
