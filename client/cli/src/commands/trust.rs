//! `trust`.

use proto::Result;
use proto::method::{GrantTrust, RevokeTrust, ShowTrust};
use proto::text::count;
use rpc::Client;

use crate::output::Output;
use crate::{Exit, input, view};

pub async fn run(client: &Client, output: Output, yes: bool, revoke: bool) -> Result<Exit> {
    if revoke {
        let reply = client.call(RevokeTrust {}).await?;
        output
            .show(&reply, |reply| format!("Forgot {}.\n", count(reply.revoked, "trusted configuration")))?;
        return Ok(Exit::Success);
    }
    let shown = client.call(ShowTrust {}).await?;
    let asks = !yes && !shown.trusted && input::is_interactive();
    let question =
        format!("{}Let reviews of this repository run these commands?", view::configuration(&shown));
    if asks && !input::confirm(output, &question) {
        output.show(&shown, |_| "Nothing was trusted.\n".into())?;
        return Ok(Exit::Negative);
    }
    let trusted = client.call(GrantTrust { digest: shown.digest }).await?;
    output.show(&trusted, |trusted| {
        let configuration = if asks { String::new() } else { view::configuration(trusted) };
        configuration + &view::trusted()
    })?;
    Ok(Exit::Success)
}
