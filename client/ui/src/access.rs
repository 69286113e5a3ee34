//! Who may use the server. Any page in the user's browser, and any user of the machine, can reach its port.

use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use proto::{Code, Problem, Result};
use subtle::ConstantTimeEq;

const HINT: &str = "open the address that `agent-review ui` printed";

pub struct Access {
    port: u16,
    token: String,
    /// No page is given this one, since it runs an agent.
    bridge_token: String,
}

impl Access {
    pub fn new(port: u16) -> Self {
        let [token, bridge_token] = [(); 2].map(|()| uuid::Uuid::new_v4().simple().to_string());
        Self { port, token, bridge_token }
    }

    /// A fragment is sent to no server, and a cookie would be sent to every port of this host.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/#token={}", self.port, self.token)
    }

    /// The address, and the token.
    pub fn bridge(&self) -> (String, String) {
        (format!("ws://127.0.0.1:{}/bridge", self.port), self.bridge_token.clone())
    }

    /// Another Host is a name that was pointed at loopback, and another Origin is someone else's page.
    pub fn check_site(&self, headers: &HeaderMap) -> Result<()> {
        let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        // Browsers leave out the default port.
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        if !matches!(name, "127.0.0.1" | "localhost") || port != self.port.to_string() {
            return Err(Problem::new(Code::NOT_PERMITTED, "the request names another host", HINT));
        }
        if headers.get_all(ORIGIN).iter().any(|origin| *origin != format!("http://{host}")) {
            return Err(Problem::new(Code::NOT_PERMITTED, "the request comes from another origin", HINT));
        }
        Ok(())
    }

    pub fn check_token(&self, headers: &HeaderMap) -> Result<()> {
        if bears(headers, &self.token) {
            return Ok(());
        }
        Err(Problem::new(Code::NOT_PERMITTED, "the dashboard's token is missing or wrong", HINT))
    }

    pub fn check_bridge_token(&self, headers: &HeaderMap) -> Result<()> {
        if bears(headers, &self.bridge_token) {
            return Ok(());
        }
        let hint = "send the one that `agent-review ui --bridge` printed, as `Authorization: Bearer TOKEN`";
        Err(Problem::new(Code::NOT_PERMITTED, "the bridge's token is missing or wrong", hint))
    }
}

fn bears(headers: &HeaderMap, token: &str) -> bool {
    let given = headers.get(AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    given.is_some_and(|given| given.ct_eq(token.as_bytes()).into())
}
