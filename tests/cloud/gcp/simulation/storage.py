"""Cloud Storage."""

from .calls import Call, Json, Refusal, not_found, require
from .iam import Iam, Principal


class Storage:
    def __init__(self, iam: Iam) -> None:
        self.iam = iam
        self.buckets: dict[str, Json] = {}
        self.objects: dict[str, dict[str, bytes]] = {}

    def serve(self, who: Principal, call: Call) -> Json | bytes | None:
        name = call.parts.get("bucket") or call.body["name"]
        if call.id == "storage.buckets.insert":
            self.iam.demand(who, "storage.buckets.create")
            if name in self.buckets:
                raise Refusal(409, "conflict", "Your previous request to create the named bucket succeeded and you own it.")
            self.buckets[name], self.objects[name] = call.body, {}
            return call.body
        if name not in self.buckets:
            raise not_found(name)
        key = call.parts.get("object") or call.query.get("name", "")
        resource = f"projects/_/buckets/{name}" + (f"/objects/{key}" if key else "")
        self.iam.demand(who, call.id.replace("insert", "create"), name, resource)
        if call.collection == "objects":
            return self.serve_objects(call, self.objects[name], key)
        if call.verb == "setIamPolicy":
            is_uniform = self.buckets[name]["iamConfiguration"]["uniformBucketLevelAccess"]["enabled"]
            require(is_uniform, "conditions need uniform access")
            return self.iam.set_policy(name, call.body)
        assert call.verb == "delete", call.id
        if self.objects[name]:
            raise Refusal(409, "conflict", "The bucket you tried to delete is not empty.")
        del self.buckets[name], self.objects[name]
        self.iam.policies.pop(name, None)
        return None

    def serve_objects(self, call: Call, objects: dict[str, bytes], key: str) -> Json | bytes | None:
        if call.verb == "list":
            return call.listing("items", [{"name": it} for it in sorted(objects)])
        if call.verb == "insert":
            require(call.query["uploadType"] == "media", "only simple uploads are known here")
            if call.query.get("ifGenerationMatch") == "0" and key in objects:
                raise Refusal(412, "conditionNotMet", "At least one of the pre-conditions you specified did not hold.")
            objects[key] = call.data
        elif key not in objects:
            raise not_found(key)
        elif call.verb == "delete":
            del objects[key]
            return None
        return objects[key] if call.query.get("alt") == "media" else {"name": key, "size": str(len(objects[key]))}
