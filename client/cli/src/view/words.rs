//! Values that several views spell alike.

use proto::Base;
use proto::text::count;

pub fn base(base: &Base) -> &str {
    base.commit.as_ref().map_or("the empty tree", |commit| commit.short())
}

pub fn time(milliseconds: u64) -> String {
    match milliseconds as f64 / 1000.0 {
        seconds @ ..100.0 => format!("{seconds:.1} s"),
        seconds @ ..6000.0 => format!("{:.1} min", seconds / 60.0),
        seconds => format!("{:.1} h", seconds / 3600.0),
    }
}

pub fn age(timestamp: &str) -> String {
    let Ok(then) = timestamp.parse::<jiff::Timestamp>() else { return timestamp.into() };
    match jiff::Timestamp::now().duration_since(then).as_mins().max(0) as usize {
        0 => "just now".into(),
        minutes @ 1..120 => format!("{} ago", count(minutes, "minute")),
        minutes @ 120..2880 => format!("{} ago", count(minutes / 60, "hour")),
        minutes => format!("{} ago", count(minutes / 1440, "day")),
    }
}
