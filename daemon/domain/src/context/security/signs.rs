//! How entry points, dangerous calls and permissions are spelled. These point a reviewer at a line, and
//! decide nothing: a wrong match costs a glance.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use crate::patterns::pattern;

/// Text is matched as ASCII, which keeps word boundaries on the regex engine's fast path.
fn any_of(alternatives: &[&str]) -> String {
    alternatives.join("|").replace(r"\b", r"(?-u:\b)").replace(r"\w", "[0-9A-Za-z_]")
}

/// From the most dangerous to the least.
const SINKS: [(&str, &[&str]); 10] = [
    (
        "command",
        &[
            r"\b(subprocess\.\w+|os\.(system|popen|exec\w*|spawn\w*)|create_subprocess_\w+|Command::new)\(",
            r"\b(exec\.Command(Context)?|syscall\.Exec|ProcessBuilder|Process\.Start|getRuntime\(\)\.exec)\(",
            r"\b(child_process\.\w+|Open3\.\w+|IO\.popen|Kernel\.(system|exec|spawn)|ProcessStartInfo)\b",
            r"(^|[^.\w>:])(system|popen|Popen|exec([lv]p?e?|Sync|File(Sync)?)?|spawnSync|shell_exec|passthru|proc_open)\s*\(",
            r#"\bstd::system\(|\bsystem ["']|%x[({]|(^\s*|= )`[^`]*#\{|\bshell\s*[=:]\s*[Tt]rue"#,
        ],
    ),
    (
        "code",
        &[
            r"(^|[^.\w])eval[ (]|\b(new Function|vm\.run\w+|__import__|import_module|create_function|dlopen)\(",
            r"\b((instance|class|module)_eval|constantize|Class\.forName|ScriptEngine|Assembly\.Load\w*|parseExpression)\b",
            r"\b(include|require)(_once)?\s*\(?\s*\$",
        ],
    ),
    (
        "SQL",
        &[
            r"\.(execute(many|script|Query|Update|_batch)?|raw|RawSQL|(Query|QueryRow|Exec)(Context)?|rawQuery|execSQL)\(",
            r"\b(create(Native)?Query|prepareStatement|SqlCommand|\w+SqlRaw\w*|mysqli?_query|pg_query|sqlite3_exec|PQexec)\(",
            r"\b(sqlx::query\w*|sql_query|find_by_sql|whereRaw|DB::(raw|select|statement)|queryRawUnsafe)\b",
            r#"(?i:\b(db|conn\w*|pdo|pool|client)(\.|->)query\()|\.(where|order)\(?\s*"[^"]*#\{"#,
            r#"["'`]\s*(SELECT .+ FROM|INSERT INTO|UPDATE \S+ SET|DELETE FROM) "#,
        ],
    ),
    (
        "deserialization",
        &[
            r"\b((c?[Pp]ickle|marshal|Marshal|dill|joblib|torch)\.loads?|(yaml|YAML)\.(unsafe_)?load|unserialize)\(",
            r"\b(ObjectInputStream|readObject|XMLDecoder|BinaryFormatter|TypeNameHandling|gob\.NewDecoder|DocumentBuilderFactory)\b",
        ],
    ),
    (
        "memory",
        &[
            r"\bunsafe\s*(\{|fn\b|impl\b)|\b(transmute|from_raw_parts\w*|get_unchecked\w*|unsafe\.Pointer|reinterpret_cast)\b",
            r"(^|[^.\w>])(strcpy|strcat|v?sprintf|gets|memcpy|memmove|alloca|s?scanf)\s*\(",
        ],
    ),
    (
        "markup",
        &[
            r"\b(innerHTML|outerHTML|insertAdjacentHTML|dangerouslySetInnerHTML|document\.write|v-html|html_safe)\b",
            r"\b(mark_safe|Markup|render_template_string|template\.HTML|Html\.Raw|PreEscaped)\(|\becho\b.*\$_(GET|POST|REQUEST)",
        ],
    ),
    (
        "weak cryptography",
        &[
            r"\b(md5|MD5|sha1|SHA-?1|Md5|Sha1|DES|RC4|ECB)\b|\bverify\s*=\s*False|rejectUnauthorized\s*:\s*false",
            r"\b(InsecureSkipVerify|danger_accept_invalid_\w+|VERIFY_NONE|CERT_NONE|CURLOPT_SSL_VERIFY\w+|NoopHostnameVerifier)\b",
        ],
    ),
    (
        "redirect",
        &[r#"\b(redirect(_to)?|Redirect|sendRedirect|HttpResponseRedirect)[ (]|header\(["']Location"#],
    ),
    (
        "request",
        &[
            r"\b((requests|httpx|axios)\.(get|post|put|request)|urlopen|http\.(Get|Post|NewRequest\w*)|reqwest::get)\(",
            r"(^|[^.\w])fetch\(|\b(openConnection|RestTemplate|GetAsync|Net::HTTP|URI\.open|curl_exec|curl_easy_perform)\b",
        ],
    ),
    (
        "file path",
        &[
            r"(^|[^.\w>:])f?open\(|\b(send_?[fF]ile|extractall|rmtree|remove_dir_all|file_(get|put)_contents|move_uploaded_file)\(",
            r"\b(fs(\.|::)(read|write|unlink|rm|remove|create)\w*|os\.(Open\w*|Create|ReadFile|WriteFile|Remove\w*|remove))\(",
            r"\b(Files?(\.|::)(?i:open|read|write|create|delete)\w*|File(Input|Output)?Stream|new File|ServeFile)\(",
        ],
    ),
];

static SINK: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(SINKS.map(|(_, spellings)| any_of(spellings))).expect("the built-in patterns are valid")
});

/// In the decorators or the signature of a function.
static HANDLER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&any_of(&[
        r"@(\w+\.)+(route|get|post|put|patch|delete|websocket|command|task|on_event)\b|@(api_view|action|shared_task)\b",
        r"@((Get|Post|Put|Patch|Delete|Request|Message)Mapping|GET|POST|PUT|DELETE|Path|\w+Listener)\b",
        r"@(Get|Post|Put|Patch|Delete)\(|#\[(\w+::)?(get|post|put|patch|delete|route|handler|Route)\b",
        r"\[(Http(Get|Post|Put|Patch|Delete)|Route|Function(Name)?)\b|\bfunction (GET|POST|PUT|PATCH|DELETE)\(",
        r"\b(http\.ResponseWriter|(gin|echo)\.Context|fiber\.Ctx|HttpServletRequest|HttpContext|ApplicationCall)\b",
        r"\b(ServerRequestInterface|Request \$\w+|HttpRequest|IntoResponse)\b|\b(Json|Query|Path|Form)\(\w+\):",
        r"\(\s*(self,\s*)?request\s*[,):]|\(\s*req\b[^,]*,\s*(res|reply)\b|\(event, context\)",
        r"\b(def|fn|func|fun|function|void|int|Task) [mM]ain\s*\(",
    ]))
});

/// A line that hands a path, or the process's start, to some code.
static ROUTE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&any_of(&[
        r#"\b(app|api|router?|routes|server|mux|r|e|g|group|bp|blueprint)\.(?i:get|post|put|patch|delete|all|use)\(\s*["'`]/"#,
        r#"\.(route|Handle(Func)?|Map(Get|Post|Put|Delete)|add_url_rule)\(\s*["'`]|\bRoute::\w+\(|\bCROW_ROUTE\("#,
        r#"^\s*(get|post|put|patch|delete)[ (]\s*["']/|^\s*(re_)?path\(\s*r?["']|^\s*resources? :|__name__ == .__main__"#,
        r"\$_(GET|POST|REQUEST|COOKIE|FILES)\b",
    ]))
});

static CONTROLLER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(Controller|Servlet|ViewSet)\.[^._][^.]*$|View\.(get|post|put|patch|delete)$")
});

/// A check of who may do something.
static GUARD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&any_of(&[
        r"(?i:(login|auth|permissions?|admin|staff_member|roles?|jwt|token)_?required|authenticat|authori[sz]|csrf)",
        r"(?i:\b(require|ensure|check|verify|assert|validate|has|is)_?(any_?)?(auth|admin|login|logged|perm|role|access|owner|staff|superuser|token|signature|scope))",
        r"(?i:auth_?(middleware|guard|layer)|permission_?(classes|denied)|forbidden|access_?denied)",
        r"@(Secured|RolesAllowed|UseGuards|user_passes_test)\b|\b(protect_from_forgery|ValidateAntiForgeryToken|IsGranted|IsInRole)\b",
        r#"\b(current_user_can|capable|gete?uid|Gate::\w+)\(|(->|\.)can\??\(|middleware\(\[?["']auth|Depends\(\w*user|abort\(40[13]"#,
    ]))
});

/// Something that lifts a check, or grants a right.
static GRANT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&any_of(&[
        r"\b(csrf_exempt|login_not_required|AllowAny\w*|AllowAnonymous|[pP]ermitAll|skip_before_action|withoutMiddleware)\b",
        r"\b(Access-Control-Allow-Origin|CrossOrigin|CorsLayer::permissive|uses-permission|NOPASSWD)\b|csrf\b.*\bdisable",
        r"\b(f?[cC]hmod|[cC]hown|[sS]ete?[ug]id|umask|set_permissions|setPosixFilePermissions|SetUnixFileMode)\b",
        r"^\s*(GRANT|REVOKE|USER) |\b(privileged|allowPrivilegeEscalation|runAsUser|runAsNonRoot|hostNetwork|cap_add)\s*:",
        r#"^\s*permissions\s*:|^\s*[\w-]+:\s*(write|read|none|write-all|read-all)\s*(#.*)?$|\bsecrets:\s*inherit"#,
        r#"\b(pull_request_target|workflow_run)\b|"(Action|Principal|Resource)"\s*:|"(pre|post)install"\s*:"#,
    ]))
});

static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(//|/\*|\* |\*$|#( |$)|-- )"));

/// The rank of its danger, from 0, and its name.
pub fn sink(line: &str) -> Option<(usize, &'static str)> {
    let rank = SINK.matches(line).into_iter().next().filter(|_| !is_comment(line))?;
    Some((rank, SINKS[rank].0))
}

pub fn marks_handler(line: &str) -> bool {
    !is_comment(line) && HANDLER.is_match(line)
}

pub fn is_route(line: &str) -> bool {
    !is_comment(line) && ROUTE.is_match(line)
}

/// Frameworks that route by convention leave no mark on the method itself.
pub fn is_controller_action(qualified_name: &str) -> bool {
    CONTROLLER.is_match(qualified_name)
}

pub fn is_guard(line: &str) -> bool {
    !is_comment(line) && GUARD.is_match(line) && !crate::purpose::is_import(line)
}

pub fn is_grant(line: &str) -> bool {
    !is_comment(line) && GRANT.is_match(line) && !crate::purpose::is_import(line)
}

fn is_comment(line: &str) -> bool {
    COMMENT.is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_has_an_entry_point_a_sink_and_a_guard() {
        for (entry, (call, danger), guard) in [
            ("#[post(\"/pay\")]", ("Command::new(name).spawn()", "command"), "require_admin(&user)?;"),
            ("@bp.route('/pay')", ("pickle.loads(body)", "deserialization"), "@login_required"),
            ("@Post('pay')", ("node.innerHTML = name", "markup"), "@UseGuards(Jwt)"),
            ("app.post('/pay', pay)", ("eval(code)", "code"), "if (!req.isAuthenticated()) return"),
            ("@PostMapping", ("s.executeQuery(sql);", "SQL"), "@PreAuthorize(\"x\")"),
            ("func pay(w http.ResponseWriter) {", ("exec.Command(a)", "command"), "r.Use(AuthMiddleware)"),
            ("int main(int argc) {", ("strcpy(to, from);", "memory"), "if (!capable(CAP_SYS_ADMIN))"),
            ("CROW_ROUTE(app, \"/\")", ("std::system(line);", "command"), "checkPermission(user);"),
            ("[HttpPost]", ("new SqlCommand(sql)", "SQL"), "[Authorize]"),
            ("  post(\"/pay\") {", ("db.rawQuery(sql, null)", "SQL"), "authenticate(\"jwt\") {"),
            ("get '/pay' do", ("Marshal.load(data)", "deserialization"), "before_action :authenticate_user!"),
            ("Route::post('/pay', $f);", ("include $page;", "code"), "->middleware('auth')"),
        ] {
            assert!(marks_handler(entry) || is_route(entry), "{entry}");
            assert_eq!(sink(call).map(|(_, name)| name), Some(danger), "{call}");
            assert!(is_guard(guard), "{guard}");
        }
    }

    #[test]
    fn ordinary_code_and_comments_are_none_of_them() {
        for line in ["found = regex.exec(text)", "// eval(code)", "author = cache.get('/a')", "model.eval()"]
        {
            let is_any = marks_handler(line) || is_route(line) || is_guard(line) || is_grant(line);
            assert!(!is_any && sink(line).is_none(), "{line}");
        }
    }
}
