"""The shell hands tasks to an agent that the official A2A SDK serves on loopback."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import threading
import unittest
from pathlib import Path

import uvicorn
from a2a.helpers import new_task_from_user_message, new_text_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from a2a.utils.errors import InternalError
from hosts_model import Model
from hosts_wire import Call
from starlette.applications import Starlette

SCRATCH = Path(os.environ["SCRATCH"])


class Librarian(AgentExecutor):
    def __init__(self):
        self.heard = []
        self.is_stuck = threading.Event()
        self.was_cancelled = threading.Event()

    async def execute(self, context, event_queue):
        text = context.get_user_input()
        token = context.call_context.state["headers"].get("authorization")
        self.heard.append((text, context.context_id, context.task_id, token))
        if text == "Greet":
            return await event_queue.enqueue_event(new_text_message("Hello there."))
        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        if self.heard[0][0] == "Insist" and len(self.heard) < 3:
            question = f"For which language? ({len(self.heard)})"
            return await task.requires_input(new_text_message(question))
        await task.start_work()
        await asyncio.sleep(0.5)
        if text == "Which API?":
            await task.requires_input(new_text_message("For which language?"))
        elif text == "Private":
            await task.requires_auth(new_text_message("Sign in. For which language?"))
        elif text == "Fail":
            await task.failed(new_text_message("The shelf fell."))
        elif text == "Hang":
            self.is_stuck.set()
            await asyncio.sleep(600)
        else:
            await task.add_artifact([new_text_part(f"Use the {text} client.")])
            await task.complete()

    async def cancel(self, context, event_queue):
        self.was_cancelled.set()
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


class Unsteady(DefaultRequestHandler):
    """Fails the first few times that it is asked about a task."""

    outages = 0

    async def on_get_task(self, params, context):
        self.outages -= 1
        if self.outages >= 0:
            raise InternalError("The database is away.")
        return await super().on_get_task(params, context)


def serve(librarian, advertised=None, outages=0):
    listener = socket.create_server(("127.0.0.1", 0))
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    interface = AgentInterface(
        url=f"{advertised or address}/rpc",
        protocol_binding="JSONRPC",
        protocol_version="1.0",
    )
    card = AgentCard(
        name="Librarian",
        description="Knows the APIs.",
        version="1",
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[AgentSkill(id="find", name="Find", description="Finds.", tags=["api"])],
        supported_interfaces=[interface],
        capabilities=AgentCapabilities(),
    )
    handler = Unsteady(librarian, InMemoryTaskStore(), card)
    handler.outages = outages
    routes = create_agent_card_routes(card) + create_jsonrpc_routes(handler, "/rpc")
    server = uvicorn.Server(uvicorn.Config(Starlette(routes=routes), log_level="error"))
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    return address


class Coordinator(Model):
    """Hands over the prompt, answers a question, and repeats the last report."""

    def answer(self, request):
        last = request.body["messages"][-1]["content"]
        if len(request.body["messages"]) == 2:
            return [
                Call("delegate", {"tasks": [{"member": "librarian", "task": last}]})
            ]
        if "For which language?" in last:
            return [Call("message", {"to": "librarian-1", "text": "Rust"})]
        return last if "the report of" in last else [Call("wait", {})]


def start(address, task):
    member = {"a2a": address, "headers": {"Authorization": "Bearer ${TOKEN}"}}
    config = {
        "models": {"main": {"baseUrl": Coordinator(SCRATCH).url, "model": "scripted"}},
        "shell": {"team": {"librarian": member}},
    }
    home = Path(os.environ["AGENT_REVIEW_HOME"])
    home.mkdir(exist_ok=True)
    (home / "config.yaml").write_text(json.dumps(config))
    return subprocess.Popen(
        ["agent-review", "shell", "--allow", "team:librarian", "-p", task],
        cwd=SCRATCH / "repository",
        env=os.environ | {"TOKEN": "dummy"},
        stdout=subprocess.PIPE,
        text=True,
    )


def report(address, task):
    return start(address, task).communicate(timeout=60)[0]


class Member(unittest.TestCase):
    def setUp(self):
        self.librarian = Librarian()
        self.address = serve(self.librarian)

    def test_a_task_asks_back_and_goes_on_under_its_ids(self):
        self.assertIn("Use the Rust client.", report(self.address, "Which API?"))
        first, second = self.librarian.heard
        self.assertEqual(first[1:], second[1:])
        self.assertEqual(first[3], "Bearer dummy")

    def test_a_task_that_wants_authorisation_goes_on_under_its_ids(self):
        self.assertIn("Use the Rust client.", report(self.address, "Private"))
        first, second = self.librarian.heard
        self.assertEqual(first[1:], second[1:])

    def test_a_task_that_asks_again_at_once_is_answered_again(self):
        self.assertIn("Use the Rust client.", report(self.address, "Insist"))
        self.assertEqual(len(self.librarian.heard), 3)

    def test_a_task_outlasts_a_short_outage(self):
        self.assertIn("Use the Go client.", report(serve(Librarian(), outages=2), "Go"))

    def test_a_task_that_cannot_be_followed_is_cancelled(self):
        address = serve(self.librarian, outages=4)
        self.assertIn("The database is away.", report(address, "Hang"))
        self.assertTrue(self.librarian.was_cancelled.wait(10))

    def test_a_plain_message_is_an_answer(self):
        self.assertIn("Hello there.", report(self.address, "Greet"))

    def test_a_failed_task_is_reported_as_one(self):
        self.assertIn(
            "TASK_STATE_FAILED: The shelf fell.", report(self.address, "Fail")
        )

    def test_ctrl_c_cancels_the_task(self):
        shell = start(self.address, "Hang")
        self.assertTrue(self.librarian.is_stuck.wait(60))
        shell.send_signal(signal.SIGINT)
        shell.communicate(timeout=60)
        self.assertEqual(shell.returncode, 130)
        self.assertTrue(self.librarian.was_cancelled.wait(10))

    def test_a_card_cannot_send_the_task_elsewhere(self):
        redirecting = serve(Librarian(), advertised=self.address)
        self.assertIn("points to another server", report(redirecting, "Greet"))
        self.assertEqual(self.librarian.heard, [])
