//! A program's arguments, read the way most programs read them.
//!
//! Throughout the rules, a list of names is one string with blanks between them.

pub fn is_among(name: &str, names: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}

#[derive(Default)]
pub struct Args<'a> {
    options: Vec<(String, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
    /// How many operands came before `--`.
    pub before_dashes: Option<usize>,
}

impl<'a> Args<'a> {
    /// `valued` are the options that take a value.
    pub fn new(mut words: &'a [String], valued: &str) -> Self {
        let mut args = Self::default();
        loop {
            words = args.take_options(words, valued);
            let taken = if args.before_dashes.is_some() { words.len() } else { words.len().min(1) };
            args.operands.extend(words[..taken].iter().map(String::as_str));
            words = &words[taken..];
            if words.is_empty() {
                return args;
            }
        }
    }

    /// The options up to the first operand, and the words from there on.
    pub fn leading(words: &'a [String], valued: &str) -> (Self, &'a [String]) {
        let mut args = Self::default();
        let rest = args.take_options(words, valued);
        (args, rest)
    }

    fn take_options(&mut self, words: &'a [String], valued: &str) -> &'a [String] {
        let mut rest = words.iter();
        while let Some(word) = rest.as_slice().first().filter(|word| word.len() > 1 && word.starts_with('-'))
        {
            rest.next();
            let mut next = || rest.next().map(String::as_str);
            if word == "--" {
                self.before_dashes = Some(self.operands.len());
                break;
            } else if is_among(word, valued) {
                self.options.push((word.clone(), next()));
            } else if word.starts_with("--") {
                let (name, value) =
                    word.split_once('=').map_or((&**word, None), |(name, value)| (name, Some(value)));
                self.options.push((name.into(), value));
            } else {
                // Either one long option, as in `-delete`, or several short ones.
                self.options.push((word.clone(), None));
                for (at, letter) in word.char_indices().skip(1).take_while(|(_, c)| c.is_ascii_alphanumeric())
                {
                    let (name, attached) = (format!("-{letter}"), &word[at + 1..]);
                    if is_among(&name, valued) {
                        self.options.push((name, if attached.is_empty() { next() } else { Some(attached) }));
                        break;
                    }
                    self.options.push((name, None));
                }
            }
        }
        rest.as_slice()
    }

    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(name, _)| is_among(name, names))
    }

    pub fn values(&self, names: &str) -> Vec<&'a str> {
        self.options
            .iter()
            .filter(|(name, _)| is_among(name, names))
            .filter_map(|(_, value)| *value)
            .collect()
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).pop()
    }

    pub fn operands_after(&self, skipped: usize) -> &[&'a str] {
        self.operands.get(skipped..).unwrap_or_default()
    }
}
