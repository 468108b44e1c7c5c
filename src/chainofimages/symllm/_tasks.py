"""The tasks that bring SyMLLM a course or an encoder. Each is imported only when it is named."""

from importlib import import_module
from typing import Any

from chainofimages._tasks.course import Course
from chainofimages._util.extras import needs

PACKAGES = {"geometry": "geometry", "geometry-paper": "geometry", "chess": "chess"}


def task_module(task: str, name: str) -> Any:
    with needs("local", *(["chess"] if task == "chess" else [])):
        return import_module(f"chainofimages._tasks.{PACKAGES[task]}.{name}")


def course_of(task: str) -> Course:
    course: Course = task_module(task, "transcripts").COURSES[task]
    return course
