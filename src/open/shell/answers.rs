//! What a shell printed when it was asked what some names mean.

use std::collections::BTreeMap;

/// By kind (`alias`, `function`, `variable`) and name. `aliases`, with no name, has all of them,
/// and `accounts` the lines of functions that may select an account.
#[derive(Default)]
pub struct Answers(BTreeMap<(String, String), String>);

impl Answers {
    /// Whatever an rc file prints comes before the start.
    pub fn parse(output: &str) -> Option<Self> {
        let fields: Vec<_> = output[output.find("\0start\0")? + 1..]
            .split('\0')
            .collect();
        let answer = |field: &[&str]| ((field[0].into(), field[1].into()), field[2].into());
        output
            .contains("\0end\0\0")
            .then(|| Self(fields.chunks_exact(3).map(answer).collect()))
    }

    /// The text that an alias stands for.
    pub fn alias(&self, name: &str) -> Option<String> {
        // As `alias name='text'` or `name=text`. fish lists functions as aliases, in another form.
        let text = |listing: &str| {
            let word = shlex::split(listing)?.pop()?;
            Some(word.strip_prefix(name)?.strip_prefix('=')?.to_owned())
        };
        match self.get("alias", name) {
            Some(listing) => text(listing).or(Some(listing.into())),
            None => self
                .get("aliases", "")?
                .lines()
                .filter(|line| line.trim_start_matches("alias ").starts_with(name))
                .find_map(text),
        }
    }

    pub fn function(&self, name: &str) -> Option<&str> {
        self.get("function", name)
    }

    pub fn defines(&self, name: &str) -> bool {
        self.get("alias", name).or(self.function(name)).is_some()
    }

    /// Those that were asked about; an unset one is empty.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let variables = self.0.iter().filter(|((kind, _), _)| kind == "variable");
        variables.map(|((_, name), value)| (name.as_str(), value.as_str()))
    }

    /// The values that any alias or function gives to a variable.
    pub fn assigned_values(&self, variable: &str) -> Vec<String> {
        // A listing quotes each definition, so a word that holds the name is split once more.
        let split = |text: &str| shlex::split(text).unwrap_or_default();
        let lines = self.0.values().flat_map(|text| text.lines());
        let words = lines.filter(|line| line.contains(variable)).flat_map(split);
        let words = words.flat_map(|word| [split(&word), vec![word]].concat());
        let assignment = format!("{variable}=");
        let value =
            |word: String| Some(word.split_once(&assignment)?.1.trim_end_matches(';').into());
        words.filter_map(value).collect()
    }

    pub(super) fn is_from_fish(&self) -> bool {
        self.get("start", "") == Some("fish")
    }

    fn get(&self, kind: &str, name: &str) -> Option<&str> {
        let answer = self.0.get(&(kind.into(), name.into()))?.trim();
        (!answer.is_empty()).then_some(answer)
    }
}
