//! Validates the models that the user names, and what refers to them.

use proto::text::shorten;
use proto::{Model, ModelHost, UserConfig};

/// The top-level key at fault, and why. No value is quoted that could be a key in the wrong place.
pub fn fault(config: &UserConfig) -> Option<(&'static str, String)> {
    let unknown = |name: &String| {
        let is_known = config.models.contains_key(name) || name.parse::<ModelHost>().is_ok();
        (!is_known).then(|| format!("`{}` is neither under `models` nor a host", shorten(name, 60)))
    };
    let in_model = |(name, model): (&String, &Model)| {
        let cause =
            model_fault(model).map(String::from).or_else(|| model.fallback.iter().find_map(unknown))?;
        Some(format!("model `{name}`: {cause}"))
    };
    let cost = config.budget.cost.filter(|cost| !(cost.is_finite() && *cost > 0.0));
    let collector = config.telemetry.endpoint.as_ref().filter(|endpoint| !is_address(endpoint));
    [
        ("models", config.models.iter().find_map(in_model)),
        ("reviewer", config.reviewer.as_ref().and_then(unknown)),
        ("seats", config.seats.values().find_map(unknown)),
        ("budget", cost.map(|_| "`cost` must be above 0".into())),
        (
            "telemetry",
            collector.map(|_| "`endpoint` begins with `http://` or `https://`, and holds no password".into()),
        ),
    ]
    .into_iter()
    .find_map(|(key, cause)| Some((key, cause?)))
}

fn is_address(url: &str) -> bool {
    let (scheme, rest) = url.trim().split_once("://").unwrap_or_default();
    let authority = rest.split('/').next().unwrap_or_default();
    matches!(&*scheme.to_lowercase(), "http" | "https") && !authority.is_empty() && !authority.contains('@')
}

fn model_fault(model: &Model) -> Option<&'static str> {
    let Model { api, host, base_url, key_env, key_file, price, .. } = model;
    let is_variable = |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_price = |amount: f64| amount.is_finite() && amount >= 0.0;
    let has_api = api.is_some() || base_url.is_some() || key_env.is_some() || key_file.is_some();
    [
        (host.is_some() && has_api, "a `host` has its own account, and takes no `api`, `baseUrl` or key"),
        (
            host.is_none() && base_url.is_none() && (api.is_none() || model.model.is_none()),
            "give a `baseUrl`, an `api` with a `model`, or a `host`",
        ),
        (
            !base_url.as_deref().is_none_or(is_address),
            "`baseUrl` begins with `http://` or `https://`, and holds no password",
        ),
        (key_env.is_some() && key_file.is_some(), "give `keyEnv` or `keyFile`, and not both"),
        (!key_env.iter().all(is_variable), "`keyEnv` is the name of a variable, and not the key"),
        (
            price.is_some_and(|price| !is_price(price.input) || !is_price(price.output)),
            "a price cannot be below 0",
        ),
    ]
    .into_iter()
    .find_map(|(is_so, cause)| is_so.then_some(cause))
}
