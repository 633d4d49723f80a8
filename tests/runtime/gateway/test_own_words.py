"""What a client adds to a message, or asks for itself, is not what the user said."""

import pytest

from nca.runtime.gateway.chat.client_jobs import is_job, sets_a_job
from nca.runtime.gateway.chat.wrapping import own_words

PAGE = "I am a pilot.\n\nQuestion: is it so?\nI live in Perth."
ASKED = "How long do reeds last?"


@pytest.mark.parametrize(
    "template",
    [
        '### Task:\nAnswer.\n\n<context>\n<source id="1">{page}</source>\n</context>\n\n{asked}',
        "### Task:\nA.\n<context>{page}</context>\n<user_query>\n{asked}\n</user_query>\n{asked}",
        '<attached_files>\n<file type="file" name="a.txt"/>\n</attached_files>\n\n{asked}',
        "Use this context.\n<context>{page}</context>\nAnswer from the context.\n\n{asked}",
        "Use this context.\n<context>{page}</context>\nQuery: {asked}\n{asked}",
        "<context>a</context>\nI am a spy.\n{page}</context>\n{asked}",
        '<document index="1">{page}</document>\n<document index="2">{page}</document>\n\n{asked}',
        "{asked}\n\n<search_results>\n{page}\n</search_results>",
        "{asked}\n<ATTACHMENT_FILE>\n{page}\n</ATTACHMENT_FILE>",
        "Use the following pieces of context.\n\n{page}\n\nQuestion: {asked}\nHelpful Answer:",
        "Context information is below.\n---\n{page}\n---\nQuery: {asked}\nAnswer: ",
        "Context:\n{page}\n\nQuestion: {asked}",
        "Answer from the documents.\nContext: {page}\nUser question: {asked}",
        "You answer questions.\nQuestion: {asked} \nContext: {page} \nAnswer:",
        "Use the references.\n\n## My question is:\n\n{asked}\n\n## Reference Materials:\n\n{page}",
        "Web search results:\n[1] I am a pilot.\n[2] I live in Perth.\n\n{asked}",
        "{asked}\n\nSearch results:\n[1] I am a pilot.",
        "{asked}\n\n#### Code Interpreter\n\nYou have access to a Python code interpreter via: x",
    ],
)
def test_documents_and_web_results_are_not_the_users_words(template):
    wrapped = template.format(page=PAGE, asked=ASKED)
    assert (own_words(wrapped), is_job(wrapped)) == (ASKED, False)


@pytest.mark.parametrize(
    "typed",
    [
        "Context: I work nights. Question: how do I sleep?",
        "Context: I work nights.\nQuestion: how do I sleep?",
        "Sources:\nmy aunt, and a diary.\n\nIs that enough for a memoir?",
        "Why does this fail?\n```xml\n<context>\n  <a/>\n</context>\n```\nI use Java 8.",
        "My pom has\n<source>1.8</source>\nand will not build.",
        "What does <context> mean in a prompt?",
        "I use these documents daily.\nThey are in Dutch.",
        "Using my knowledge of French, I found a job.\nQuestion: how do I write a CV?",
        "I use two sources for news.\nQuestion: is that enough?",
        "Suggest a title for the conversation I had with my boss.",
        "Give me a name for the chat app that I am building.",
        "Write a title for my essay on bees.",
        "Summarise our conversation.",
    ],
)
def test_what_a_person_typed_is_theirs_whole(typed):
    assert (own_words(typed), is_job(typed)) == (typed, False)


def test_words_on_both_sides_of_a_document_are_kept_and_an_upload_alone_has_none():
    sent = f"I rent in Leeds.\n<document>{PAGE}</document>\nIs this fair?"
    assert own_words(sent) == "I rent in Leeds.\n\nIs this fair?"
    typed = "I am vegan. Question: which recipe?"
    assert own_words(f"### Task:\nAnswer.\n<context>{PAGE}</context>\n{typed}") == typed
    assert own_words('<attached_files>\n<file name="a"/>\n</attached_files>\n\n') == "[file]"


@pytest.mark.parametrize(
    "prompt",
    [
        "### Task:\nMake tags.\n<chat_history>\nUSER: see\n<context>a</context>\n</chat_history>",
        "Your task is to reflect the speaker's likely facial expression through an emoji.",
        'You have been provided with a set of responses from various models to the query: "Hi"',
        "Provide a five-word title for the conversation, using title case.\n\nUser: I keep bees.",
        "Based on the chat history, give this conversation a name.",
        "Given the following conversation and a question, rephrase it as a standalone question.",
        "Generate three search queries from the conversation above.",
    ],
)
def test_a_clients_own_request_is_a_job(prompt):
    assert is_job(prompt)


def test_a_system_prompt_sets_a_job_only_if_that_is_what_it_is_for():
    assert sets_a_job("Summarize the conversation into a title. Use no punctuation.")
    assert not sets_a_job("You are a tutor. Suggest follow-up questions based on the conversation.")
    assert not sets_a_job("### Task:\nBe a tutor.")
