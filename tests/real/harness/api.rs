//! The mock model API on loopback. Each agent has its own path, and supplies its own answers.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

use super::Agent;

/// What the mock model says to everything.
pub const REPLY: &str = "All done here";
/// A prompt with this word in it is never answered, which leaves the agent in mid-turn.
pub const STALL: &str = "STALL";

pub struct Request {
    /// Without the agent's prefix.
    pub path: String,
    /// By name, in lower case.
    pub headers: HashMap<String, String>,
    pub body: Value,
}

pub struct Answer {
    /// Set when the request carries the conversation, and not for titles and the like.
    pub turn: Option<Turn>,
    pub content_type: &'static str,
    pub body: String,
}

#[derive(Clone, Debug)]
pub struct Turn {
    /// The text of the newest user message.
    pub prompt: String,
    /// The model, and whatever else a resume has to keep.
    pub settings: String,
}

impl Answer {
    pub fn json(body: &Value) -> Self {
        Self {
            turn: None,
            content_type: "application/json",
            body: body.to_string(),
        }
    }

    /// Server-sent events, each named after its `type`.
    pub fn events(turn: Option<Turn>, events: &[Value]) -> Self {
        let frame = |event: &Value| {
            let name = event["type"].as_str().unwrap();
            format!("event: {name}\ndata: {event}\n\n")
        };
        Self {
            turn,
            content_type: "text/event-stream",
            body: events.iter().map(frame).collect(),
        }
    }
}

pub struct Api {
    port: u16,
    turns: Arc<Mutex<Vec<Turn>>>,
}

impl Api {
    pub(super) fn serving(agents: &[&'static Agent]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let api = Self {
            port: listener.local_addr().unwrap().port(),
            turns: Arc::default(),
        };
        let (agents, turns) = (agents.to_vec(), api.turns.clone());
        // A thread for each connection: in a pool, a stalled request would hold up others.
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (agents, turns) = (agents.clone(), turns.clone());
                thread::spawn(move || serve(&stream, &agents, &turns));
            }
        });
        api
    }

    pub fn url(&self, agent: &Agent) -> String {
        format!("http://127.0.0.1:{}/{}", self.port, agent.name)
    }

    /// The turns so far whose prompt contains `text`.
    pub fn turns(&self, text: &str) -> Vec<Turn> {
        let turns = self.turns.lock().unwrap();
        let matching = turns.iter().filter(|turn| turn.prompt.contains(text));
        matching.cloned().collect()
    }
}

/// Answers one request. An error only means that the agent has died.
fn serve(mut stream: &TcpStream, agents: &[&Agent], turns: &Mutex<Vec<Turn>>) -> io::Result<()> {
    let mut request = read_request(stream)?;
    let answer = agents.iter().find_map(|agent| {
        let path = request.path.strip_prefix('/')?.strip_prefix(agent.name)?;
        request.path = path.into();
        (agent.answer)(&request)
    });
    let Some(answer) = answer else {
        return respond(stream, "404 Not Found", "application/json", "{}");
    };
    if let Some(turn) = answer.turn {
        let stalls = turn
            .prompt
            .lines()
            .last()
            .is_some_and(|line| line.contains(STALL));
        turns.lock().unwrap().push(turn);
        if stalls {
            return io::copy(&mut stream, &mut io::sink()).map(drop);
        }
    }
    respond(stream, "200 OK", answer.content_type, &answer.body)
}

fn read_request(stream: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let mut lines = reader.by_ref().lines().map_while(Result::ok);
    let first = lines.next().unwrap_or_default();
    let header = |line: String| {
        let (name, value) = line.split_once(':')?;
        Some((name.to_lowercase(), value.trim().to_owned()))
    };
    let headers: HashMap<_, _> = lines.map_while(header).collect();
    let length = headers.get("content-length");
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    Ok(Request {
        path: first.split(' ').nth(1).unwrap_or_default().into(),
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}

fn respond(mut stream: &TcpStream, status: &str, content_type: &str, body: &str) -> io::Result<()> {
    let length = body.len();
    let headers = format!("content-type: {content_type}\r\ncontent-length: {length}");
    let response = format!("HTTP/1.1 {status}\r\n{headers}\r\nconnection: close\r\n\r\n{body}");
    stream.write_all(response.as_bytes())
}
