import asyncio
import contextvars
import inspect

import pytest
from stepscope import TimerStack, get_timer_tree, timed, timer
from support import at, check_tree, shape


def tree_after(main, stack=None):
    asyncio.run(main())
    found = get_timer_tree(stack)
    check_tree(found)
    return found


@timed
async def fetch(seconds):
    with timer("wait"):
        await asyncio.sleep(seconds)
    with timer("parse"):
        return seconds


def test_interleaved_tasks_are_parallel_and_do_not_nest():
    async def main():
        with timer("gather"):
            assert await asyncio.gather(*[fetch(0.05) for _ in range(10)]) == [0.05] * 10

    root = tree_after(main)
    assert inspect.iscoroutinefunction(fetch)
    assert shape(root) == {"gather": (1, {"fetch": (10, {"wait": (10, {}), "parse": (10, {})})})}
    tasks = at(root, "gather", "fetch")
    assert tasks["parallel"] and not at(tasks, "wait")["parallel"]
    assert at(tasks, "wait")["total"] >= 0.5 and tasks["min"] >= 0.05
    assert tasks["total"] <= 10 * tasks["max"] * 1.0001
    assert at(root, "gather")["total"] < tasks["total"] / 2


def test_an_awaited_coroutine_is_serial():
    async def main():
        with timer("outer"):
            await fetch(0)

    with timer("loop"):
        root = tree_after(main)
    assert not at(root, "loop", "outer", "fetch")["parallel"]


def test_a_task_belongs_where_it_was_started():
    async def main():
        with timer("starter"):
            task = asyncio.ensure_future(fetch(0.01))
        with timer("bystander"):
            await task

    root = tree_after(main)
    assert at(root, "starter", "fetch")["count"] == 1 and not at(root, "bystander")["children"]


def test_cancelling_ends_the_timers():
    async def main():
        task = asyncio.ensure_future(fetch(60))
        await asyncio.sleep(0)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    assert shape(tree_after(main)) == {"fetch": (1, {"wait": (1, {})})}


def test_tasks_can_share_a_timer_object_and_a_stack():
    stack = TimerStack()
    shared = timer("shared", stack)

    async def use(seconds):
        with shared:
            await asyncio.sleep(seconds)

    async def main():
        slow = asyncio.ensure_future(use(0.2))
        await asyncio.sleep(0.1)
        await asyncio.gather(slow, use(0.15))

    node = at(tree_after(main, stack), "shared")
    assert (node["count"], node["children"]) == (2, [])
    assert node["min"] >= 0.15 and node["max"] >= 0.2


def test_an_async_generator_is_not_timed_between_items():
    @timer("stream")
    async def stream():
        for i in range(3):
            await asyncio.sleep(0.002)
            yield i

    async def main():
        async for _ in stream():
            with timer("consumer"):
                await asyncio.sleep(0.05)

    root = tree_after(main)
    assert inspect.isasyncgenfunction(stream)
    assert shape(root) == {"stream": (1, {}), "consumer": (3, {})}
    assert 0.006 <= at(root, "stream")["total"] < 0.1


def test_a_generator_in_a_task_takes_its_open_timers_along():
    @timer("batches")
    def batches():
        with timer("epoch"):
            for i in range(300):
                with timer("batch"):
                    yield i

    async def main():
        with timer("task"):
            for i in batches():
                with timer("consumer"):
                    await asyncio.sleep(0.2 if i == 7 else 0)

    task = at(tree_after(main), "task")
    inner = {"epoch": (1, {"batch": (300, {})})}
    assert shape(task) == {"batches": (1, inner), "consumer": (300, {})}
    epoch = at(task, "batches", "epoch")
    assert epoch["max"] == pytest.approx(epoch["total"]) and epoch["total"] < 0.2


def test_an_async_generator_left_early_is_closed_once():
    closed = []

    @timer("stream")
    async def stream():
        try:
            yield 1
        finally:
            await asyncio.sleep(0)
            closed.append(True)

    async def main():
        asyncio.get_running_loop().set_exception_handler(lambda _, context: closed.append(context))
        main.left = stream()
        await main.left.__anext__()

    assert shape(tree_after(main)) == {"stream": (1, {})}
    assert closed == [True]


def test_tasks_that_start_their_successors_all_count():
    async def relay(left, done):
        with timer("relay"):
            if left:
                done.next = asyncio.ensure_future(relay(left - 1, done))
            else:
                done.set()

    async def main():
        done = asyncio.Event()
        await relay(5000, done)
        await done.wait()

    assert shape(tree_after(main)) == {"relay": (5001, {})}


def test_a_context_that_is_not_a_task_is_serial():
    def inside():
        with timer("inner"):
            pass

    with timer("outer"):
        contextvars.copy_context().run(inside)
    assert not at(get_timer_tree(), "outer", "inner")["parallel"]
