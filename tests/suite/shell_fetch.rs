//! The shell's `fetch` tool.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::support::Repo;
use crate::support::steps::{CART, play};

/// A loopback server's host and port, and the paths that it was asked for. `answer` gives what follows `HTTP/1.1 `.
fn site(answer: impl Fn(&str) -> Vec<u8> + Send + 'static) -> (String, Arc<Mutex<Vec<String>>>) {
    let (listener, asked) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<String>>>::default());
    let served = (listener.local_addr().unwrap().to_string(), asked.clone());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            asked.lock().unwrap().push(path.into());
            let _ = stream.write_all(&[b"HTTP/1.1 ", &answer(path)[..]].concat());
        }
    });
    served
}

#[test]
fn a_page_comes_as_text_and_only_from_an_approved_host() {
    const PAGE: &[u8] =
        b"<meta charset=latin1><title>Caf\xe9</title><script>if (a<b) hide('<p>')</script><nav>Menu</nav>\
        <h2>Use</h2><p>Call  <code>pay</code> &amp;\n see <a href=/more>more</a>.<ul><li><p>One<li>Two</ul>\
        <pre><code>if a:\n    <b>b()</b>\n</code></pre><table><tr><td>x<td>y</table>";
    let (other, asked_other) = site(|_| b"200 OK\r\n\r\nother".into());
    let away = format!("302 Found\r\nlocation: http://{other}/\r\n\r\n");
    let (host, _) = site(move |path| {
        let of = |kind: &str, body: &[u8]| {
            [format!("200 OK\r\ncontent-type: {kind}\r\n\r\n").as_bytes(), body].concat()
        };
        match path {
            "/page" => of("text/html", PAGE),
            "/deep" => of("text/html", format!("{}bottom", "<div>".repeat(50_000)).as_bytes()),
            "/data" => of("application/json", format!("[{}\"last\"]", "1,".repeat(10_000)).as_bytes()),
            "/logo" => of("image/png", b"\x89PNG"),
            "/huge" => of("text/plain", &vec![b'a'; 5 << 20]),
            "/moved" => b"301 Moved\r\nlocation: /page\r\n\r\n".into(),
            "/loop" => b"302 Found\r\nlocation: /loop\r\n\r\n".into(),
            "/away" => away.clone().into(),
            _ => b"404 Not Found\r\n\r\nNo such page".into(),
        }
    });
    let fetch = |path: &str, words| ("fetch", json!({"url": format!("http://{host}{path}")}), words);
    let (told, _) = play(
        &Repo::with(&[("cart.py", CART)]),
        &[&format!("fetch:{host}")],
        &[
            fetch("/moved", "200 OK from"),
            fetch("/deep", "\nbottom"),
            fetch("/data", "call again with `offset` 8."),
            ("fetch", json!({"url": format!("http://{host}/data"), "offset": 8}), "\"last\"]"),
            fetch("/logo", "and not text"),
            fetch("/huge", "larger than 4 MiB"),
            fetch("/loop", "more than 5 times"),
            fetch("/away", "which was not followed"),
            fetch("/none", "404 Not Found"),
            ("fetch", json!({"url": format!("http://{other}/")}), "NOT_APPROVED"),
            ("fetch", json!({"url": format!("http://{host}@{other}/")}), "name or password"),
            ("fetch", json!({"url": "file:///cart.py"}), "has to begin with"),
        ],
    );
    let expected = format!(
        "Café\n## Use\nCall `pay` & see [more](http://{host}/more).\n- One\n- Two\n```\nif a:\n    b()\n```\n| x | y"
    );
    assert_eq!(told[0].split_once('\n').unwrap().1, expected);
    assert!(asked_other.lock().unwrap().is_empty());
}
