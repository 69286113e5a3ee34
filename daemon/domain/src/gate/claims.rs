//! The first layer: a to-do is not done by saying so.

use proto::{GateLayer, GateResult, GateVerdict, Todo, TodoStatus};
use serde::{Deserialize, Serialize};

use super::{detailed, one_line, verdict};
use crate::secrets;

const MOST: usize = 200;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Todos {
    items: Vec<Item>,
    /// Whether the task has seen any edit or command.
    has_work: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Item {
    #[serde(flatten)]
    todo: Todo,
    /// Whether there was an edit or a command since it was begun or, if it never was, listed.
    has_work: bool,
}

impl Item {
    fn is_empty_claim(&self) -> bool {
        self.todo.status == TodoStatus::Completed && !self.has_work
    }
}

impl Todos {
    pub fn note_work(&mut self) {
        self.has_work = true;
        self.items.iter_mut().filter(|item| !item.is_empty_claim()).for_each(|item| item.has_work = true);
    }

    /// Gives the warning that the new list draws, if any.
    pub fn update(&mut self, todos: Vec<Todo>, is_partial: bool) -> Option<GateVerdict> {
        let mut earlier = std::mem::take(&mut self.items);
        let (mut listed, mut empty) = (Vec::new(), Vec::new());
        for mut todo in todos.into_iter().take(MOST) {
            todo.text = one_line(&secrets::redact(&todo.text), 200);
            todo.id = todo.id.map(|id| one_line(&id, 80));
            let is_same = |item: &&mut Item| match (&item.todo.id, &todo.id) {
                (Some(old), Some(new)) => old == new,
                _ => item.todo.text == todo.text,
            };
            let known = earlier.iter_mut().find(is_same);
            let was = known.as_ref().map(|item| item.todo.status);
            let has_work = match (&known, todo.status) {
                (None, TodoStatus::Completed) => self.has_work,
                (Some(item), status) if status != TodoStatus::InProgress || was == Some(status) => {
                    item.has_work
                }
                _ => false,
            };
            if todo.text.is_empty() {
                todo.text =
                    known.as_ref().map(|item| item.todo.text.clone()).or(todo.id.clone()).unwrap_or_default();
            }
            let item = Item { todo, has_work };
            empty.extend(
                (item.is_empty_claim() && was != Some(TodoStatus::Completed)).then(|| item.todo.text.clone()),
            );
            match known {
                Some(known) if is_partial => *known = item,
                _ => listed.push(item),
            }
        }
        self.items = if is_partial { [earlier, listed].concat() } else { listed };
        self.items.drain(..self.items.len().saturating_sub(MOST));
        warning(empty)
    }

    pub fn verdicts(&self) -> Vec<GateVerdict> {
        let open =
            self.texts(|item| matches!(item.todo.status, TodoStatus::Pending | TodoStatus::InProgress));
        let open = (!open.is_empty()).then(|| {
            detailed(verdict(GateLayer::Claims, GateResult::Warning, "These to-dos are still open."), open)
        });
        warning(self.texts(Item::is_empty_claim)).into_iter().chain(open).collect()
    }

    /// Each is told in one delivery alone.
    pub fn take_empty_claims(&mut self) -> Option<GateVerdict> {
        let claims = self.texts(Item::is_empty_claim);
        self.items.iter_mut().for_each(|item| item.has_work |= item.is_empty_claim());
        warning(claims)
    }

    /// What is done stays known, since hosts repeat the whole list.
    pub fn for_next_task(self) -> Self {
        Self { has_work: false, ..self }
    }

    fn texts(&self, wanted: fn(&Item) -> bool) -> Vec<String> {
        self.items.iter().filter(|item| wanted(item)).map(|item| item.todo.text.clone()).collect()
    }

    pub fn all(&self) -> impl Iterator<Item = &Todo> {
        self.items.iter().map(|item| &item.todo)
    }
}

fn warning(claims: Vec<String>) -> Option<GateVerdict> {
    let message = "These to-dos were marked complete with no edit or command behind them.";
    (!claims.is_empty()).then(|| detailed(verdict(GateLayer::Claims, GateResult::Warning, message), claims))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step is `work`, or a list such as `a:x b:>`, with `.` pending, `>` begun and `x` complete.
    #[track_caller]
    fn check(steps: &[&str], warned: &[&str]) {
        let (mut todos, mut heard) = (Todos::default(), Vec::new());
        for step in steps {
            if *step == "work" {
                todos.note_work();
                continue;
            }
            let list = step.split(' ').filter_map(|word| word.split_once(':')).map(|(text, mark)| {
                let status = [TodoStatus::Pending, TodoStatus::InProgress, TodoStatus::Completed];
                Todo { id: None, text: text.into(), status: status[".>x".find(mark).unwrap()] }
            });
            heard.extend(
                todos.update(list.collect(), step.starts_with('+')).into_iter().flat_map(|v| v.details),
            );
        }
        assert_eq!(heard, warned);
    }

    #[test]
    fn a_claim_needs_work_since_the_item_was_begun() {
        check(&["a:. b:.", "a:x b:."], &["a"]);
        check(&["a:. b:.", "work", "a:x b:x"], &[]);
        check(&["a:> b:.", "work", "a:x b:>", "a:x b:x"], &["b"]);
        check(&["work", "a:.", "a:x", "work", "a:x"], &["a"]);
        check(&["a:x"], &["a"]);
        check(&["work", "a:x"], &[]);
        check(&["+ a:>", "+ b:.", "work", "+ a:x", "+ b:>", "+ b:x"], &["b"]);
    }

    #[test]
    fn a_delivery_tells_of_open_items_and_of_each_empty_claim_once() {
        let todo = |id: &str, text: &str, status| Todo { id: Some(id.into()), text: text.into(), status };
        let mut todos = Todos::default();
        todos.note_work();
        todos.update(vec![todo("1", "Open", TodoStatus::Pending)], false);
        let mut todos = todos.for_next_task();
        todos.update(
            vec![todo("2", "Claimed", TodoStatus::Completed), todo("1", "", TodoStatus::InProgress)],
            true,
        );
        assert_eq!(
            Vec::from_iter(todos.verdicts().into_iter().map(|verdict| verdict.details)),
            [["Claimed"], ["Open"]]
        );
        assert!(todos.take_empty_claims().is_some() && todos.take_empty_claims().is_none());
    }
}
