//! The embedded scripts and styles. The dashboard loads them as modules, and the report holds them joined.

type Asset = (&'static str, &'static str);

macro_rules! assets {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../assets/", $name)))),*] };
}

/// Each module comes after those that it imports. Joined, they share one scope, so no name may recur.
const SHARED: &[Asset] = assets![
    "dom.js",
    "parts.js",
    "code.js",
    "evidence.js",
    "findings.js",
    "diff.js",
    "coverage.js",
    "impact.js",
    "overview.js",
    "chrome.js",
    "base.css",
    "parts.css",
    "review.css",
    "code.css",
    "print.css"
];
const REPORT: &[Asset] = assets!["report.js"];
const DASHBOARD: &[Asset] = assets![
    "index.html",
    "icon.svg",
    "api.js",
    "actions.js",
    "activity.js",
    "changes.js",
    "home.js",
    "review.js",
    "dashboard.js"
];

/// The media type and the text at a path of the dashboard.
pub fn served(path: &str) -> Option<(&'static str, &'static str)> {
    let wanted = if path == "/" { "index.html" } else { path.strip_prefix("/assets/")? };
    let (name, text) = SHARED.iter().chain(DASHBOARD).find(|(name, _)| *name == wanted)?;
    let kind = match name.rsplit('.').next()? {
        "js" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    Some((kind, text))
}

pub fn report_style() -> String {
    lines_of(".css").map(|line| format!("{line}\n")).collect()
}

/// One module, in which nothing is left to import.
pub fn report_script() -> String {
    let mut in_import = false;
    let own = lines_of(".js").filter(|line| {
        let is_import = in_import || line.starts_with("import ");
        in_import = is_import && !line.ends_with(';');
        !is_import
    });
    own.map(|line| format!("{line}\n")).collect()
}

/// By lines, since a browser hashes a script with LF, whatever line ends this was built with.
fn lines_of(extension: &str) -> impl Iterator<Item = &'static str> {
    let files = SHARED.iter().chain(REPORT).filter(move |(name, _)| name.ends_with(extension));
    files.flat_map(|(_, text)| text.lines())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_asset_is_listed_and_none_parses_markup() {
        let all = [SHARED, REPORT, DASHBOARD].concat();
        for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/assets")).unwrap() {
            let name = file.unwrap().file_name().into_string().unwrap();
            assert!(name.ends_with(".d.ts") || all.iter().any(|(listed, _)| *listed == name), "list {name}");
        }
        for (name, text) in all {
            for sink in ["innerHTML", "outerHTML", "insertAdjacentHTML", "document.write", "DOMParser"] {
                assert!(!text.contains(sink), "{name} uses {sink}");
            }
        }
        assert!(!report_script().contains("</script") && !report_script().contains("<!--"));
    }
}
