package blocking

import (
	"context"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// spoken lists the versions that this program was written for. It does not just take the newest
// that kcodec has, because a later version may give a field a new meaning.
var spoken = map[wire.APIKey]struct {
	lo, hi int16
	hiName int16 // the last version that calls a topic by its name, if later ones use its id
}{
	kmsg.KeyAPIVersions:     {lo: 0, hi: 4},
	kmsg.KeyMetadata:        {lo: 0, hi: 13},
	kmsg.KeyFindCoordinator: {lo: 0, hi: 6},
	kmsg.KeyJoinGroup:       {lo: 0, hi: 9},
	kmsg.KeyLeaveGroup:      {lo: 0, hi: 5},
	kmsg.KeyDescribeGroups:  {lo: 0, hi: 6},
	kmsg.KeyListOffsets:     {lo: 0, hi: 9},
	kmsg.KeyOffsetCommit:    {lo: 1, hi: 10, hiName: 9},  // v0 writes to ZooKeeper
	kmsg.KeyOffsetFetch:     {lo: 1, hi: 10, hiName: 9},  // v0 reads from it
	kmsg.KeyProduce:         {lo: 3, hi: 13, hiName: 12}, // batches of magic 2 need v3

	kmsg.KeyShareGroupHeartbeat: {lo: 1, hi: 1}, // v0 of the share APIs was a preview
	kmsg.KeyShareFetch:          {lo: 1, hi: 2},
	kmsg.KeyShareAcknowledge:    {lo: 1, hi: 2},
}

// Version returns the highest version of a request that both the broker at addr and this program
// speak. For a request about topics, pass their metadata: if an id is not known, the version is
// one that takes names.
func (c *Client) Version(ctx context.Context, addr string, key wire.APIKey, md *Metadata) (int16, error) {
	cn, err := c.borrow(ctx, addr)
	if err != nil {
		return 0, err
	}
	defer c.giveBack(addr, cn)
	v := spoken[key]
	if v.hiName != 0 && (md == nil || !md.hasIDs()) {
		v.hi = v.hiName
	}
	return kcodec.Negotiate(cn.versions, key, v.lo, v.hi)
}

func (cn *conn) askVersions(ctx context.Context) (*kmsg.APIVersionsResponse, error) {
	req, resp := kmsg.NewAPIVersionsRequest(), kmsg.NewAPIVersionsResponse()
	req.ClientSoftwareName, req.ClientSoftwareVersion = "kcodec-example", "1"
	version := spoken[kmsg.KeyAPIVersions].hi
	for {
		err := cn.roundTrip(ctx, version, req, resp)
		if err != nil {
			return nil, err
		}
		if resp.ErrorCode != kmsg.CodeUnsupportedVersion {
			return resp, resp.ErrorCode.Err()
		}
		// The broker is older than the request, and its refusal tells which version to ask with.
		if version, err = kcodec.Negotiate(resp, kmsg.KeyAPIVersions, 0, version-1); err != nil {
			return nil, err
		}
	}
}

// pinned returns the answer of a broker that speaks the given versions and no others.
func pinned(versions map[wire.APIKey]int16) *kmsg.APIVersionsResponse {
	resp := kmsg.NewAPIVersionsResponse()
	for key, version := range versions {
		api := kmsg.Add(&resp.APIKeys)
		api.APIKey, api.MinVersion, api.MaxVersion = key, version, version
	}
	return resp
}
