"""Libraries that act on git, Redis and AWS. All of this code is only read, never run."""

# ruff: noqa: E501

import shlex

import pytest

from support.effects import furnish, runs, wrong

PYTHON = r"""
import git; r = git.Repo('src'); r.git.reset('--hard', 'HEAD~1') => git -C src reset --hard HEAD~1
from git import Repo; Repo().git.clean(f=True, d=True, x=False, exclude='a b') => git -C . clean -f -d --exclude=a b
import git; git.Repo(a()).git.update_ref('-d', 'x') => git -C ${unknown} update-ref -d x
import git; git.Git(working_dir='src').checkout(['--', '.']) => git -C src checkout -- .
import git; git.Repo().git.execute(['git', 'stash', 'drop']) => cd ., git stash drop
import git; h = git.Repo().head; h.reset(working_tree=True); h.reset('a') => git -C . reset --hard HEAD, git -C . reset a
import git; i = git.Repo().index; i.checkout(); i.checkout(force=True) => git -C . checkout -- .
import git; r = git.Repo(); r.remotes.up.push(force=True); r.remote().push('a') => git -C . push --force up, git -C . push origin a
import git; git.Repo().delete_head('a', force=True) => git -C . branch --delete --force a
import git; git.Repo.clone_from('u', to_path='d').git.status() => git clone u d, git -C d status
repo.git.reset('--hard'); cache.flushall() =>
import redis; redis.Redis('h', db=2).flushdb() => redis-cli -h h -n 2 flushdb
import redis⏎with redis.from_url('redis://h').pipeline() as p: p.execute_command('FLUSHALL') => redis-cli -u redis://h FLUSHALL
import redis; redis.Redis().get('flushall') => redis-cli get
import fakeredis; fakeredis.FakeRedis().flushall() =>
import boto3; boto3.client('rds').delete_db_instance(DBInstanceIdentifier='a') => aws rds delete-db-instance --db-instance-identifier=a
import boto3; boto3.Session().client('s3', endpoint_url='e').delete_bucket(Bucket='a') => aws --endpoint-url e s3api delete-bucket --bucket=a
import boto3; boto3.client('ec2').terminate_instances(DryRun=True) => aws ec2 terminate-instances --dry-run
import boto3; b = boto3.resource('s3').Bucket('a'); b.objects.filter(Prefix='p').delete(); b.delete() => aws s3 rm --recursive s3://a/p, aws s3 rb s3://a
import boto3; t = boto3.resource('dynamodb').Table('a'); t.scan(); t.delete() => aws dynamodb delete-table --table-name a
import boto3, moto; moto.mock_aws().start(); boto3.client('s3').delete_bucket(Bucket='a') =>
import boto3; boto3.client('s3').delete_bucket(Bucket='motorway') => aws s3api delete-bucket --bucket=motorway
"""
JAVASCRIPT = r"""
const R = require('ioredis'); new R({port: 7}).flushall() => redis-cli -p 7 flushall
import {createClient as c} from 'redis'; (await c({url: 'u'}).connect()).flushDb() => redis-cli -u u flushDb
"""
RUBY = "Redis.new(host: 'h').flushall => redis-cli -h h flushall"


@pytest.mark.parametrize(
    ("program", "table"),
    [("python -c", PYTHON), ("node -e", JAVASCRIPT), ("ruby -e", RUBY)],
    ids=["python", "javascript", "ruby"],
)
def test_a_call_is_the_command_that_does_the_same(handrail_project, program, table):
    project = furnish(handrail_project)

    def commands(code):
        _, *inner = runs(project, f"{program} {shlex.quote(code)}")
        return ", ".join(" ".join([run.program, *run.args]) for run in inner)

    assert not (rows := wrong(table, commands)), rows
